// What the scripted model says in the demo. It reports success only if the second test run shows it.
const step = (name, args) => ({ calls: [{ name, args }], delayMs: 20 });

export function demoScript({ messages }, index) {
	const passed = /\bfail 0\b/.test(messages.at(-1).text);
	const steps = [
		step("bash", { command: "npm test" }),
		step("read", { path: "median.js" }),
		step("edit", { path: "median.js", edits: [{ oldText: ".sort()", newText: ".sort((a, b) => a - b)" }] }),
		step("bash", { command: "npm test" }),
	];
	const done = "Fixed `median.js`: `sort()` compared the numbers as text, so 10 came before 2. Both tests pass now.";
	return steps[index] ?? { text: passed ? done : "The tests still fail." };
}
