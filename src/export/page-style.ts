import { CONTENT_STYLE, coloursOn } from "./content-style.ts";

/** The outline indents this many forks deep, and no further. */
export const MAX_DEPTH = 6;

const INDENTS = Array.from({ length: MAX_DEPTH }, (_, i) => `nav .d${i + 1} { padding-left: ${1.5 + i * 0.8}rem }`);

export const PAGE_STYLE = `${coloursOn(":root")}${CONTENT_STYLE}
body {
	margin: 0; display: grid; grid-template-columns: 18rem minmax(0, 1fr); background: var(--page); color: var(--text);
	font: 0.9375rem/1.55 system-ui, sans-serif; overflow-wrap: anywhere; text-size-adjust: 100%;
}

nav {
	position: sticky; top: 0; height: 100vh; overflow: auto; background: var(--panel);
	border-right: 1px solid var(--line); font-size: 0.8125rem;
}
nav summary { padding: 0.75rem; font-weight: 600 }
nav a {
	display: block; padding: 0.3rem 0.75rem; border-left: 3px solid transparent; color: var(--quiet);
	text-decoration: none; white-space: nowrap; overflow: hidden; text-overflow: ellipsis;
}
nav a:hover { background: var(--line) }
nav .on { border-color: var(--accent); color: var(--text) }
nav .prompt { font-weight: 600 }
nav .fork::before { content: "↳"; display: inline-block; width: 0.9rem; margin-left: -0.9rem; color: var(--quiet) }
${INDENTS.join("\n")}

main { width: 100%; max-width: 54rem; margin: 0 auto; padding: 1.5rem 1.5rem 5rem }
main > h1 { margin: 0 0 0.25rem; font-size: 1.4rem; line-height: 1.3 }
dl { display: flex; flex-wrap: wrap; gap: 0.5rem 1.75rem; margin: 1rem 0; padding: 0.75rem 0; border-block: 1px solid var(--line) }
dd { margin: 0; font-weight: 600 }
dt, header, .note, .branches { color: var(--quiet); font-size: 0.8125rem }
.note { margin: 0.25rem 0 }
article { margin: 0.5rem 0; scroll-margin-top: 3.5rem }
header { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0 1rem }
article > header { margin-top: 1.25rem }
article > mark { display: inline-block; margin-top: 1rem }
article > mark + :is(header, .user) { margin-top: 0.25rem }
.user, .custom { margin-top: 1.75rem; padding: 0.7rem 1rem 0.3rem; border-radius: 10px; background: var(--user) }
.custom { background: var(--panel) }
.user header b { color: var(--accent) }
.branches { display: flex; align-items: center; gap: 0.25rem; margin: 1.5rem 0 -0.75rem }
.branches::before, .branches::after { content: ""; flex: 1; border-top: 1px dashed var(--line) }
.branches a { padding: 0.3rem 0.8rem; font-size: 1.1rem; text-decoration: none }
.branches + * { margin-top: 1rem }

@media (max-width: 860px) {
	body { display: block }
	nav { z-index: 1; height: auto; max-height: 70vh; border: 0; border-bottom: 1px solid var(--line) }
	nav a { padding-block: 0.6rem }
	main { padding: 1rem 0.75rem 3rem }
}
@media print {
	body { display: block }
	nav { display: none }
	pre { white-space: pre-wrap }
	.tool > pre { max-height: none }
}
`;
