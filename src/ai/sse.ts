import { createParser } from "eventsource-parser";
import { CallError, oversizedEvent, StreamedError } from "./errors.ts";
import { isObject, parseJson } from "./json.ts";
import { type Framing, MAX_EVENT_SIZE } from "./protocol.ts";

/** Stands for the `[DONE]` with which OpenAI's protocols end a stream. */
export const END_OF_STREAM = Symbol("end of stream");

export const serverSentEvents: Framing = (onEvent) => {
	const decoder = new TextDecoder();
	const parser = createParser({
		maxBufferSize: MAX_EVENT_SIZE,
		onEvent({ event, data }) {
			const value = parseJson(data);
			if (event === "error") throw new StreamedError(value ?? data);
			if (isObject(value)) onEvent(value);
			else if (data.trim() === "[DONE]") onEvent(END_OF_STREAM);
			else if (value === undefined && data.trimStart().startsWith("{"))
				throw new CallError("transient", "The stream was cut, or holds an event that is not JSON.");
		},
		onError(error) {
			if (error.type === "max-buffer-size-exceeded") throw oversizedEvent();
			// llama.cpp has used a field of its own for errors.
			if (error.field === "error") throw new StreamedError(error.value);
		},
	});
	// Some servers leave out the empty line after their last event.
	return (chunk) => parser.feed(chunk ? decoder.decode(chunk, { stream: true }) : "\n\n");
};
