import { Marked, type Tokens } from "marked";
import { highlight, languageOf, loadLanguage } from "../tui/languages.ts";
import { html, Markup } from "./markup.ts";

const KNOWN_SCHEME = /^(https?:\/\/|mailto:)/i;
/** Longer text is shown as it is: on some input the parser's time grows with the square. */
const MAX_CHARS = 100_000;

function codeIn(code: string, language: string | undefined): Markup {
	const coloured = highlight(code, language);
	return html`<pre><code>${coloured === undefined ? code : new Markup(coloured)}</code></pre>`;
}

/** `name` is a language or a path. */
export async function codeBlock(code: string, name = ""): Promise<Markup> {
	const language = languageOf(name);
	await loadLanguage(language);
	return codeIn(code, language);
}

function link(href: string, label: Markup): string {
	if (!KNOWN_SCHEME.test(href)) return html`<span class="unlinked" title="${href}">${label}</span>`.source;
	return html`<a href="${href}" target="_blank" rel="noopener noreferrer">${label}</a>`.source;
}

const parser = new Marked({
	// With these two off, HTML is never recognised as such, and is escaped like any other text.
	tokenizer: { html: () => undefined, tag: () => undefined },
	renderer: {
		code: ({ text, lang = "" }) => codeIn(text, languageOf(lang)).source,
		link({ href, tokens }): string {
			return link(href, new Markup(this.parser.parseInline(tokens)));
		},
		// Loading an image would tell its server that the page was opened.
		image: ({ href, text }) => link(href, html`[image: ${text}]`),
	},
});

export async function markdown(text: string, { breaks = false } = {}): Promise<Markup> {
	const plain = (): Markup => html`<p class="plain">${text}</p>`;
	if (text.length > MAX_CHARS) return plain();
	try {
		const tokens = parser.lexer(text, { ...parser.defaults, breaks });
		const languages = new Set<string | undefined>();
		parser.walkTokens(tokens, (token) => {
			if (token.type === "code") languages.add(languageOf((token as Tokens.Code).lang ?? ""));
		});
		for (const language of languages) await loadLanguage(language);
		return html`<div class="prose">${new Markup(parser.parser(tokens))}</div>`;
	} catch {
		// Quotes or lists nested thousands deep overflow the parser's stack.
		return plain();
	}
}
