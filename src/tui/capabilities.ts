export interface TerminalCapabilities {
	images: "kitty" | "iterm2" | null;
	trueColor: boolean;
	hyperlinks: boolean;
}

/** Goes by the environment. A multiplexer passes on neither images nor, by default, links. */
export function detectCapabilities(env: Record<string, string | undefined> = process.env): TerminalCapabilities {
	const name = `${env.TERM_PROGRAM} ${env.TERM} ${env.LC_TERMINAL}`.toLowerCase();
	const direct = !env.TMUX && !env.ZELLIJ && !/screen|tmux/.test(name);
	const images = /kitty|ghostty/.test(name) ? "kitty" : /iterm|wezterm/.test(name) ? "iterm2" : null;
	const modern = images !== null || /vscode|alacritty|foot/.test(name) || !!env.WT_SESSION || !!env.VTE_VERSION;
	return {
		images: direct ? images : null,
		trueColor: /^(truecolor|24bit)$/i.test(env.COLORTERM ?? "") || (direct && modern),
		hyperlinks: direct && modern,
	};
}

let current: TerminalCapabilities | undefined;

export function getCapabilities(): TerminalCapabilities {
	current ??= detectCapabilities();
	return current;
}

export function setCapabilities(capabilities: TerminalCapabilities): void {
	current = capabilities;
}
