import { amount } from "../log/usage.ts";

export { totalsOf } from "../log/usage.ts";

export const formatCount = (count: number): string => amount(count).toLocaleString("en-US");
export const formatCost = (dollars: number): string => `$${dollars.toFixed(dollars > 0 && dollars < 1 ? 4 : 2)}`;
