import { DynamicBorder, type ExtensionAPI, getSelectListTheme } from "@earendil-works/pi-coding-agent";
import { Container, SelectList } from "@earendil-works/pi-tui";

export default function (pi: ExtensionAPI) {
	let style = "short";
	pi.on("before_agent_start", ({ systemPrompt }) => ({ systemPrompt: `${systemPrompt}\nKeep replies ${style}.` }));
	pi.registerCommand("style", {
		description: "Choose how the model replies",
		async handler(_args, ctx) {
			style = await ctx.ui.custom<string>((_tui, _theme, _keys, done) => {
				const items = ["short", "thorough"].map((value) => ({ value, label: value }));
				const list = new SelectList(items, items.length, getSelectListTheme());
				list.onSelect = ({ value }) => done(value);
				const frame = new Container();
				for (const part of [new DynamicBorder(), list, new DynamicBorder()]) frame.addChild(part);
				return Object.assign(frame, { handleInput: (data: string) => list.handleInput(data) });
			});
		},
	});
}
