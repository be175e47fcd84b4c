"use strict";
// What the buttons and keys do.

const MOST_CHOICES = 60;

function showStatus(message = "") {
  for (const node of all("main .tile")) node.ariaSelected = selected.has(imageOf(node));
  const state = isUnsaved() ? "There are unsaved changes." : "";
  one("#status").textContent = selected.size ? `${counted(selected.size, "image")} selected` : `${message} ${state}`.trim();
  one("#selection").hidden = !selected.size;
  one("#undo").disabled = !changes.length;
  if (isUnsaved()) one("#saved").hidden = true;
}

function settle(message, isRedrawn = true) {
  replay();
  remember();
  if (isRedrawn) refresh();
  showStatus(message);
}

function rename(group, text) {
  changes.push({ group, name: text.trim() });
  settle(`Named ${groupNumber(group)}.`, false);  // a redraw would swallow the click that ended the typing
}

function undo() {
  if (changes.pop()) settle("Undone.");
}

function save() {
  document.activeElement.blur();  // a name that is still being typed counts
  saveAssignments();
  showStatus();
  one("#saved").hidden = false;
}

/** Asks for a group. A new one, where `canBeNew`, takes what was typed as its name. */
function choose(question, numbers, canBeNew, then) {
  const dialog = one("#chooser"), input = one("input", dialog);
  const choice = (number, name, ...label) => element("button", { onclick() { dialog.close(); then(number, name); } }, label);
  input.oninput = () => {
    const text = input.value.trim(), wanted = text.toLowerCase();
    const isExact = number => String(number) === wanted || names[number]?.toLowerCase() === wanted;
    const fits = numbers.filter(number => groupTitle(number).toLowerCase().includes(wanted));
    const best = wanted ? fits.sort((a, b) => isExact(b) - isExact(a)) : fits;
    one(".choices", dialog).replaceChildren(...[
      ...best.slice(0, MOST_CHOICES).map(number => choice(number, "",
        picture(groups.get(number)[0]), groupTitle(number), element("small", {}, counted(groups.get(number).length, "image")))),
      best.length > MOST_CHOICES && element("small", {}, `Type to find the other ${best.length - MOST_CHOICES}.`),
      canBeNew && choice(nextNumber, text, text ? `A new group, “${text}”` : "A new group"),
    ].filter(Boolean));
  };
  dialog.onkeydown = event => {
    const stops = [input, ...all(".choices button", dialog)], step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key === "Enter" && event.target === input) input.value.trim() && stops[1]?.click();
    else return;
    event.preventDefault();
  };
  one("#question").textContent = question;
  input.value = "";
  input.oninput();
  dialog.showModal();
}

function move(images) {
  const what = counted(images.length, "image");
  choose(`Move ${what} to`, [...groups.keys()], true, (to, name) => {
    changes.push({ images, to, name });
    selected.clear();
    settle(`Moved ${what} to ${name || groupTitle(to)}.`);
  });
}

function merge(from) {
  const title = groupTitle(from);
  choose(`Merge ${title} into`, [...groups.keys()].filter(number => number !== from), false, to => {
    changes.push({ from, to });
    settle(`Merged ${title} into ${groupTitle(to)}.`);
  });
}

function deselect() {
  selected.clear();
  showStatus();
}

function onKey(event) {
  const node = event.target.closest(".tile"), isTyping = event.target.matches("input");
  const next = node && !event.altKey && neighbour(node, event.key);
  const key = (event.ctrlKey || event.metaKey ? "ctrl " : "") + event.key.toLowerCase();
  if (one("dialog[open]") || event.target.closest("dialog")) return;
  if (key === "ctrl s") save();
  else if (isTyping) return;
  else if (key === "ctrl z") undo();
  else if (key === "/") one("#search").focus();
  else if (key === "escape") deselect();
  else if (key === "m" && (selected.size || node)) move(selected.size ? [...selected] : [imageOf(node)]);
  else if (key === "enter" && node) enlarge(imageOf(node));
  else if (key === " " && node) {
    toggle(node, event.shiftKey);
    showStatus();
  } else if (next) {
    focusTile(next);
    if (event.shiftKey) {
      anchor = node;
      toggle(next, true);
      showStatus();
    }
  } else return;
  event.preventDefault();
}

function showFromTop() {
  one("#saved").hidden = true;
  show();
  scrollTo(0, 0);
}

one("main").onclick = event => {
  const node = event.target.closest(".tile");
  if (!node) return;
  toggle(node, event.shiftKey);
  focusTile(node);
  showStatus();
};
one("main").ondblclick = event => event.target.closest(".tile") && enlarge(imageOf(event.target.closest(".tile")));
one("nav").onclick = () => {
  one("#search").value = "";
  showFromTop();
};
one("#search").oninput = showFromTop;
one("#undo").onclick = undo;
one("#save").onclick = save;
one("#move").onclick = () => move([...selected]);
one("#enlarge").onclick = () => enlarge([...selected].at(-1));
one("#deselect").onclick = deselect;
addEventListener("keydown", onKey);
addEventListener("hashchange", () => {
  showFromTop();
  one("main").focus({ preventScroll: true });
});
addEventListener("beforeunload", event => isUnsaved() && event.preventDefault());

recall();
replay();
show();
showStatus(changes.length ? "Your earlier changes are restored." : "");
