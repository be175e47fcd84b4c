"use strict";
// What each address shows. Only the part that has been scrolled to is built.

const N_PREVIEWED = 18, ODD_SHARE = 0.05, FEWEST_ODD = 12;
const lead = text => element("p", { class: "muted" }, text);
const whereItIs = image => groupTitle(clusters[image]);

const duplicateSets = new Map();
data.originals.forEach((original, image) => {
  if (original < 0) return;
  if (!duplicateSets.has(original)) duplicateSets.set(original, [original]);
  duplicateSets.get(original).push(image);
});

function groupSection(number, isWhole) {
  const images = groups.get(number), limit = isWhole ? Infinity : innerWidth < 600 ? 6 : N_PREVIEWED;
  const title = groupNumber(number);
  return element("section", { "data-group": number },
    element("div", { class: "heading" },
      element("h2", {}, title),
      element("input", {
        value: names[number] ?? "", placeholder: "Name it", "aria-label": `Name of ${title}`,
        onchange: event => rename(number, event.target.value),
      }),
      images.length > limit
        ? element("a", { href: `#group/${number}` }, `All ${counted(images.length, "image")}`)
        : element("span", { class: "muted" }, counted(images.length, "image")),
      groups.size > 1 && element("button", { "aria-label": `Merge ${title} into…`, onclick: () => merge(number) }, "Merge into…")),
    grid(title, images.slice(0, limit)));
}

function groupsView() {
  return [
    lead(`${counted(data.paths.length, "image")} in ${counted(groups.size, "group")}, the most typical first. Name the groups, merge them, or select images to move them; then save.`),
    gradually(element("div"), [...groups.keys()], 12, number => groupSection(number, false)),
  ];
}

function oddView() {
  const count = Math.max(FEWEST_ODD, Math.ceil(ODD_SHARE * data.paths.length));
  const images = [...byTypicality.slice(-count)].reverse();
  return [
    lead(`The ${counted(images.length, "image")} least like the rest of their groups, the oddest first.`),
    grid("Odd ones out", images, whereItIs),
  ];
}

function duplicatesView() {
  const sets = [...duplicateSets.values()], count = sets.reduce((sum, set) => sum + set.length - 1, 0);
  const remark = image => [sizeOf(image).join(" × "), whereItIs(image)].filter(Boolean).join(" · ");
  if (!count) return [lead("No image is a duplicate of another.")];
  return [
    lead(`${counted(count, "duplicate")} of ${counted(sets.length, "image")}: exact, resized or recompressed. The largest of each set comes first. Nothing is ever deleted.`),
    gradually(element("div", { class: "sets" }), sets, 24, set => element("section", {}, grid(`Copies of ${readable(set[0])}`, set, remark))),
  ];
}

function searchView(text) {
  const plain = name => name.normalize().toLowerCase(), wanted = plain(text);
  const images = [...data.paths.keys()].filter(image => plain(data.paths[image]).includes(wanted));
  return [lead(`${counted(images.length, "file")} with “${text}” in the path.`), grid("Files found", images, whereItIs)];
}

function currentView() {
  const [name, number] = location.hash.slice(1).split("/"), text = one("#search").value.trim();
  const views = new Map([["odd", oddView], ["duplicates", duplicatesView], ["map", mapView]]);
  for (const link of all("nav a")) link.ariaCurrent = !text && link.hash === `#${views.has(name) ? name : "groups"}` ? "page" : null;
  if (text) return searchView(text);
  if (name === "group" && groups.has(Number(number))) return [groupSection(Number(number), true)];
  return (views.get(name) ?? groupsView)();
}

const show = () => one("main").replaceChildren(element("div", {}, currentView()));

/** Shows the view again, at the same place and with the keyboard's focus as near as may be. */
function refresh() {
  const stops = () => all("main :is(.tile, input, .heading button)");
  const place = stops().indexOf(document.activeElement), top = scrollY;
  show();
  let more;
  while (document.body.scrollHeight < top + 2 * innerHeight && (more = all(".more:not([hidden])").at(-1))) more.click();
  scrollTo(0, top);
  const stop = place < 0 ? null : stops()[place] ?? stops().at(-1);
  if (stop?.matches(".tile")) focusTile(stop, { preventScroll: true });
  else stop?.focus({ preventScroll: true });
}
