import { amount } from "../log/usage.ts";

export { totalsOf } from "../log/usage.ts";

const COUNT = new Intl.NumberFormat("en-US");

export const formatCount = (count: number): string => COUNT.format(amount(count));
export const formatCost = (dollars: number): string => `$${dollars.toFixed(dollars > 0 && dollars < 1 ? 4 : 2)}`;
