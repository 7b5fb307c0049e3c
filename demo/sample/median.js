/** The middle value, or the mean of the two middle values. */
export function median(numbers) {
	const sorted = [...numbers].sort();
	const middle = Math.floor(sorted.length / 2);
	return sorted.length % 2 ? sorted[middle] : (sorted[middle - 1] + sorted[middle]) / 2;
}
