// Schemas that carry their TypeScript type, so that a shape is written once.
import type { Schema } from "./schema.ts";

/** `holds` is never set: it is there for its type. */
export type Field<T> = Schema & { holds?: T };
export type ValueOf<TField> = TField extends Field<infer T> ? T : never;
export type Fields = Record<string, Schema>;
type Values<TFields> = { [TKey in keyof TFields]: ValueOf<TFields[TKey]> };
export type Shape<TOptional, TRequired = unknown> = Partial<Values<TOptional>> & Values<TRequired>;

export const text: Field<string> = { type: "string" };
export const flag: Field<boolean> = { type: "boolean" };
export const count: Field<number> = { type: "integer", minimum: 0 };
export const anything: Field<unknown> = {};

export const oneOf = <const T>(values: readonly T[]): Field<T> => ({ enum: values });
export const either = <A, B>(a: Field<A>, b: Field<B>): Field<A | B> => ({ anyOf: [a, b] });
export const listOf = <T>(items: Field<T>): Field<T[]> => ({ type: "array", items });
export const mapOf = <T>(values: Field<T>): Field<Record<string, T>> => ({
	type: "object",
	additionalProperties: values,
});

export function group<TOptional extends Fields, TRequired extends Fields = Record<never, Schema>>(
	optional: TOptional,
	required?: TRequired,
): Field<Shape<TOptional, TRequired>> {
	return {
		type: "object",
		properties: { ...required, ...optional },
		...(required && { required: Object.keys(required) }),
	};
}

export function about<T>(field: Field<T>, description: string, fallback?: NoInfer<T>): Field<T> {
	return { ...field, description, ...(fallback !== undefined && { default: fallback }) };
}
