/**
 * The page's only script. It shows the path to one leaf and hides the rest; it never makes markup.
 * Without it, the page shows the branch that was current.
 */
export const PAGE_SCRIPT = `
const all = (selector) => [...document.querySelectorAll(selector)];
const articles = all("main > article");
const parents = articles.map((article) => Number(article.dataset.parent));
const rows = all("nav a");
const outline = document.querySelector("nav details");
const narrow = matchMedia("(max-width: 860px)");
const saved = Number(document.querySelector("main").dataset.leaf);

function pathTo(index) {
	const path = new Set();
	for (let at = index; at >= 0; at = parents[at]) path.add(at);
	return path;
}

function leafBelow(index) {
	if (pathTo(saved).has(index)) return saved;
	const below = new Set([index]);
	for (let at = index + 1; at < parents.length; at++) if (below.has(parents[at])) below.add(at);
	return [...below].at(-1);
}

function show(leaf) {
	const path = pathTo(leaf);
	articles.forEach((article, index) => (article.hidden = !path.has(index)));
	for (const row of rows) row.classList.toggle("on", path.has(Number(row.hash.slice(2))));
	const answered = new Set(all("article:not([hidden]) [data-result]").map((result) => result.dataset.result));
	for (const call of all("[data-call]")) call.hidden = answered.has(call.dataset.call);
}

function go(hash) {
	const index = /^#e\\d+$/.test(hash) ? Number(hash.slice(2)) : -1;
	if (!articles[index]) return;
	if (articles[index].hidden || index === saved) show(leafBelow(index));
	if (narrow.matches) outline.open = false;
	articles[index].scrollIntoView();
}

addEventListener("click", ({ target }) => go(target.closest("a[href^='#']")?.hash));
addEventListener("hashchange", () => go(location.hash));
const fit = () => (outline.open = !narrow.matches);
narrow.addEventListener("change", fit);
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
for (const time of all("time")) time.textContent = clock.format(new Date(time.dateTime));
fit();
show(saved);
go(location.hash);
`;
