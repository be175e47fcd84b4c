"use strict";
// Images on the page, and choosing among them.

const selected = new Set();
const readable = image => data.paths[image].toWellFormed?.() ?? data.paths[image];
const percent = share => `${Math.round(100 * share)}%`;
const sizeOf = image => data.sizes.slice(2 * image, 2 * image + 2);

/** The image's part of an atlas, in the proportions of the original. */
function picture(image) {
  if (!data.atlases.length) return null;
  const columns = data.atlas_columns, slot = data.slots[image];
  const [width, height] = sizeOf(image), longer = Math.max(width, height);
  const offset = place => `${-101 * (place % columns) - 0.5}%`;  // without the neighbours' edges
  return element("span", { class: "frame" },
    element("span", { style: `width:${percent(width / longer)};height:${percent(height / longer)}` },
      element("img", {
        loading: "lazy", alt: "", draggable: "false", src: data.atlases[Math.floor(slot / columns ** 2)],
        style: `width:${101 * columns}%;height:${101 * columns}%;left:${offset(slot)};top:${offset(Math.floor(slot / columns))}`,
      })));
}

function tile(image, remark) {
  const isMoved = clusters[image] !== data.clusters[image];
  const badge = isMoved ? "moved" : data.originals[image] >= 0 && "duplicate";
  return element("div", {
    class: "tile", role: "option", tabindex: -1, "data-image": image,
    "aria-selected": String(selected.has(image)), title: readable(image),
  },
    picture(image),
    element("span", { class: "file" }, element("bdi", {}, readable(image))),
    remark && element("small", {}, remark(image)),
    badge && element("span", { class: "badge" }, badge));
}

/** Adds the items to `parent` a step at a time, as its end comes into sight. */
function gradually(parent, items, step, make) {
  const more = element("button", { class: "more", onclick: extend }, "Show more");
  const watcher = new IntersectionObserver(entries => entries.at(-1).isIntersecting && extend(), { rootMargin: "600px" });
  function extend() {
    const count = parent.children.length;
    parent.append(...items.slice(count, count + step).map(make));
    more.hidden = parent.children.length >= items.length;
    watcher.unobserve(more);
    if (!more.hidden) watcher.observe(more);
  }
  extend();
  return [parent, more];
}

function grid(label, images, remark) {
  const box = element("div", { class: "grid", role: "listbox", "aria-multiselectable": "true", "aria-label": label });
  const parts = gradually(box, images, 120, image => tile(image, remark));
  box.firstChild?.setAttribute("tabindex", 0);
  return parts;
}

const imageOf = node => Number(node.dataset.image);
let anchor = null;

function focusTile(node, options) {
  for (const other of all('[tabindex="0"]', node.parentNode)) other.tabIndex = -1;
  node.tabIndex = 0;
  node.focus(options);
}

function toggle(node, isRange) {
  if (isRange && anchor?.parentNode === node.parentNode) {
    const siblings = [...node.parentNode.children];
    const [from, to] = [siblings.indexOf(anchor), siblings.indexOf(node)].sort((a, b) => a - b);
    for (const each of siblings.slice(from, to + 1)) selected.add(imageOf(each));
  } else if (!selected.delete(imageOf(node))) selected.add(imageOf(node));
  anchor = node;
}

/** The tile that a key leads to, if there is one. */
function neighbour(node, key) {
  const siblings = [...node.parentNode.children], at = siblings.indexOf(node);
  const columns = siblings.filter(each => each.offsetTop === siblings[0].offsetTop).length;
  const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -at, End: Infinity };
  if (!(key in steps)) return null;
  return siblings[Math.max(0, Math.min(siblings.length - 1, at + steps[key]))];
}

function fileAddress(path) {
  const slashed = path.startsWith("/") ? path : `/${path.replaceAll("\\", "/")}`;
  const escape = character => /[\udc80-\udcff]/u.test(character)
    ? `%${(character.charCodeAt(0) & 255).toString(16)}` : encodeURIComponent(character);
  return `file://${slashed.replace(/[^\w/.:-]/gu, escape)}`;
}

/** The original, or its thumbnail where the browser cannot show that. */
function enlarge(image) {
  const viewer = one("#viewer"), small = picture(image), original = data.originals[image];
  const large = data.has_files && element("img", {
    alt: "", hidden: true, src: fileAddress(data.root + data.paths[image]),
    onload() { small.remove(); large.hidden = false; },
  });
  viewer.replaceChildren(element("div", {},
    small, large,
    element("h2", {}, readable(image)),
    element("p", {}, [
      groupTitle(clusters[image]), `typicality ${data.typicality[image].toFixed(2)}`,
      small && sizeOf(image).join(" × "), original >= 0 && `a duplicate of ${readable(original)}`,
    ].filter(Boolean).join(" · ")),
    element("form", { method: "dialog" }, element("button", {}, "Close"))));
  viewer.showModal();
}
