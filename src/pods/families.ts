// The parsers that vLLM needs for a model's tool calls and reasoning. They follow its pages "Tool Calling" and
// "Reasoning Outputs". The first match counts.
const FAMILIES: [name: RegExp, tools: string | undefined, reasoning?: string][] = [
	[/qwen3.*coder/, "qwen3_xml"],
	[/deepseek-r1-distill/, undefined, "deepseek_r1"],
	[/deepseek-r1/, "deepseek_v3", "deepseek_r1"],
	[/deepseek-v3\.1/, "deepseek_v31", "deepseek_v3"],
	[/deepseek-v3(?!\.)/, "deepseek_v3"],
	[/qwen3-.*instruct/, "hermes"],
	[/qwen3-/, "hermes", "qwen3"],
	[/qwq/, "hermes", "deepseek_r1"],
	[/qwen2\.5|hermes-[23]/, "hermes"],
	[/gpt-oss/, "openai"],
	[/glm-4\.7/, "glm47", "glm45"],
	[/glm-4\.[56]/, "glm45", "glm45"],
	[/kimi-k2/, "kimi_k2"],
	[/llama-4/, "llama4_pythonic"],
	[/llama-3\.[123]/, "llama3_json"],
	[/(mi|dev|magi|mini)stral/, "mistral"],
	[/granite-4/, "granite4"],
	[/granite-3\.1/, "granite"],
	[/step-3\.[57]/, "step3p5", "step3p5"],
	[/mimo-v2\.6/, "mimo", "mimo"],
	[/olmo-3/, "olmo3"],
];

export function parsersFor(model: string): { tools?: string; reasoning?: string } {
	const [, tools, reasoning] = FAMILIES.find(([name]) => name.test(model.toLowerCase())) ?? [];
	return { tools, reasoning };
}
