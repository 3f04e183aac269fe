// The client-side state of a tab: files, boxes and choices. Each request carries all of it, so a
// reload or a lost connection loses nothing. tab_state.py parses it.
const createElement = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
// Gives each item one child of `parent`, and leaves existing nodes untouched.
function syncNodes(nodes, items, parent, createNode) {
  for (const [item, node] of nodes) if (!items.includes(item) && nodes.delete(item)) node.remove();
  for (const item of items) if (!nodes.has(item)) nodes.set(item, parent.appendChild(createNode(item)));
}
const EXPIRED_MESSAGE = "That result is no longer on the server, or the server is out of reach. Add the files again.";
const STATE_KEY = "work";  // Prefix in sessionStorage. Changing it would discard stored state.
const UNDO_STEPS = 100;
const STORED_UNDO_STEPS = 5;  // These survive a reload. sessionStorage has a quota of about 5 MB.
const isExample = (file) => file.startsWith("examples/");
const isAvailable = (url) => fetch(url, {method: "HEAD", cache: "no-store"}).then(({ok}) => ok, () => false);
const getFileName = (file) => file.split("/")[1];

class TabStore extends EventTarget {
  static all = {};
  static #pendingUpdates = {};  // Updates for tabs that Gradio has not yet rendered.
  #history;
  static fromElement(element) { return TabStore.all[element.closest("[data-tab]").dataset.tab]; }

  constructor(name, config) {
    super();
    TabStore.all[name] = Object.assign(this, {name, config});
    this.state = {removed: {}, ...JSON.parse(sessionStorage.getItem(`${STATE_KEY}:${name}`)) ?? config.initialState};
    this.#history = [...JSON.parse(sessionStorage.getItem(`undo:${name}`)) ?? [], JSON.stringify(this.state)];
    this.headers = new ReportHeaderStore(this);
    if (TabStore.#pendingUpdates[name]) this.applyUpdate(TabStore.#pendingUpdates[name]);
    delete TabStore.#pendingUpdates[name];
  }

  // Increments the revision counter `turn`, so that a retry also counts as a change.
  commit() {
    this.state.turn += 1;
    this.showNotice("");
    this.dispatchEvent(new Event("change"));
    this.#history = [...this.#history.slice(-UNDO_STEPS), JSON.stringify(this.state)];
    sessionStorage.setItem(`${STATE_KEY}:${this.name}`, this.#history.at(-1));
    sessionStorage.setItem(`undo:${this.name}`, JSON.stringify(this.#history.slice(-1 - STORED_UNDO_STEPS, -1)));
  }

  undo() {
    if (this.#history.length < 2) return;
    this.state = {removed: {}, ...JSON.parse(this.#history.splice(-2)[0]), turn: this.state.turn};
    this.commit();
  }

  retry() { this.commit(); }

  showNotice(message) { this.dispatchEvent(new CustomEvent("notice", {detail: message})); }

  // An upload replaces the examples, except one that the user sent from another tab.
  get retainedFiles() {
    const {files, choices} = this.state;
    return this.config.maxFiles > 1 ? files.filter((file) => !isExample(file) || choices[`first:${file}`]) : [];
  }

  // Returns the files that were already in the list.
  add(files) {
    const existingFiles = this.retainedFiles;
    this.state.files = [...new Set([...existingFiles, ...files])];
    this.commit();
    return files.filter((file) => existingFiles.includes(file));
  }

  // The files' boxes are retained, and apply again if the same file is added.
  removeFiles(files) {
    const {state} = this;
    retainFollowedBoxes(this, () => { state.files = state.files.filter((file) => !files.includes(file)); });
    for (const choice of Object.keys(state.choices)) {
      if (!state.files.length || files.some((file) => choice.includes(file))) delete state.choices[choice];
    }
    this.commit();
  }

  clearBoxes(keys) {
    for (const key of keys) {
      delete this.state.boxes[key];
      delete this.state.removed[key];
    }
    this.commit();
  }

  setChoice(name, value) {
    this.state.choices[name] = value;
    this.commit();
  }

  // Applies a ClientUpdate from tab_controller.py.
  applyUpdate({notice, download, targetTab, ...update}) {
    if (download) createElement("a", {href: download.url, download: download.name}).click();
    if (targetTab) {
      if (TabStore.all[targetTab]) TabStore.all[targetTab].applyUpdate(update);
      else TabStore.#pendingUpdates[targetTab] = update;
      openTab(targetTab);
    } else if (update.state || update.boxes) {
      if (update.state) this.state = {...update.state, turn: this.state.turn};
      Object.assign(this.state.boxes, update.boxes);
      Object.assign(this.state.removed, update.removed);
      this.commit();
    }
    this.showNotice(notice ?? "");
  }
}
window.TabStore = TabStore;

// In a result, `data-choice` marks a control whose value is stored in `state.choices`.
document.addEventListener("change", ({target}) => {
  if (target.matches("input[data-choice]")) TabStore.fromElement(target).setChoice(target.dataset.choice, target.value);
});
document.addEventListener("click", async (event) => {
  const control = event.target.closest?.("button[data-choice], [data-store-method], [data-update], [data-tab] a");
  if (!control) return;
  event.preventDefault();
  const store = TabStore.fromElement(control), {href, dataset} = control;
  if (dataset.choice) store.setChoice(dataset.choice, control.value);
  else if (dataset.update) store.applyUpdate(JSON.parse(dataset.update));
  else if (dataset.storeMethod) store[dataset.storeMethod]();
  else if (!await isAvailable(href)) store.showNotice(EXPIRED_MESSAGE);
  else if (dataset.enlarge) showEnlargedImage(control);
  else createElement("a", {href, download: ""}).click();
});
// The slider that reveals the original. It resets on blur, because downloads show the full overlay.
for (const type of ["input", "focusout"]) document.addEventListener(type, ({target}) => {
  if (!target.matches(".reveal-slider input")) return;
  if (type === "input") target.focus({preventScroll: true});
  else target.value = 0;
  target.closest(".result").style.setProperty("--revealed", `${target.value}%`);
});
// Use the capture phase, because this event does not bubble.
document.addEventListener("error", ({target}) => {
  if (target.matches?.(".result :is(img, video)")) TabStore.fromElement(target).showNotice(EXPIRED_MESSAGE);
}, true);

function showEnlargedImage(link) {
  const image = createElement("img", {src: link.href, alt: "Heatmap"});
  image.onload = () => image.classList.toggle("long", image.naturalHeight > 2.5 * image.naturalWidth);
  showDialog(link.dataset.enlarge, image);
}

function showDialog(title, ...content) {
  const closeButton = createElement("button", {textContent: "Close", onclick: () => dialog.close()});
  const header = createElement("header", {}, createElement("b", {}, title), closeButton);
  const dialog = createElement("dialog", {className: "modal"}, header, ...content);
  dialog.onclick = ({target}) => { if (target === dialog) dialog.close(); };
  dialog.addEventListener("close", () => dialog.remove());
  document.querySelector(".gradio-container .contain").append(dialog);
  dialog.showModal();
  return dialog;
}

// Gradio reloads the page after a lost connection, which would select the first tab.
const TAB_SELECTOR = "#tabs > .tab-wrapper [role=tab]";
function openTab(name) {
  document.querySelector(`${TAB_SELECTOR}[data-tab-id="${name}"]`)?.click();
}
document.addEventListener("click", ({target}) => {
  if (target.matches(TAB_SELECTOR)) sessionStorage.setItem("tab", target.dataset.tabId);
});
// Gradio calls `window.start` once its event handlers are attached.
const gradioReady = new Promise((resolve) => { window.start = resolve; })
  .then(() => openTab(sessionStorage.getItem("tab")));
