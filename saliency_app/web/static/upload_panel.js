const GROUP_BYTES = 20 << 20;

// Groups small files, because one request per file would take longer than predicting them.
function groupFiles(files) {
  const groups = [];
  let bytes = Infinity;
  for (const file of files) {
    if ((bytes += file.size) > GROUP_BYTES) { groups.push([]); bytes = file.size; }
    groups.at(-1).push(file);
  }
  return groups;
}

// Returns the files' paths relative to the upload directory.
async function uploadFiles(files) {
  const body = new FormData();
  for (const file of files) body.append("files", file);
  const paths = await (await fetch("gradio_api/upload", {method: "POST", body})).json();
  return paths.map((path) => path.split(/[/\\]/).slice(-2).join("/"));
}

// Uploads a tab's files, and exposes its state as the value of a Gradio component.
class UploadPanel {
  #uploadChain = Promise.resolve();

  constructor(element, props, trigger, name, config) {
    Object.assign(this, {element, trigger, store: new TabStore(name, config)});
    const {store} = this, findElement = (selector) => element.querySelector(selector);
    const picker = findElement("input[type=file]"), notice = findElement("[role=alert]");
    picker.onchange = () => { this.enqueueFiles([...picker.files]); picker.value = ""; };
    element.onclick = ({target}) => {
      const button = target.closest("[data-action]");
      if (button) this[button.dataset.action](button.value);
    };

    const listenWhileVisible = (type, listener) => document.addEventListener(type, (event) => {
      if (element.offsetParent) listener(event);
    });
    const hasFiles = ({dataTransfer}) => dataTransfer.types.includes("Files");
    listenWhileVisible("paste", ({clipboardData}) => this.enqueueFiles([...clipboardData.files]));
    listenWhileVisible("keydown", ({key, ctrlKey, metaKey, target}) => {
      const isTyping = (target.shadowRoot?.activeElement ?? target).matches("input, textarea");
      if (key === "z" && (ctrlKey || metaKey) && !isTyping) store.undo();
    });
    listenWhileVisible("dragleave", () => element.classList.remove("drag-over"));
    listenWhileVisible("dragover", (event) => {
      if (element.classList.toggle("drag-over", hasFiles(event))) event.preventDefault();
    });
    listenWhileVisible("drop", (event) => {
      if (hasFiles(event)) event.preventDefault();
      element.classList.remove("drag-over");
      this.enqueueFiles([...event.dataTransfer.files]);
    });

    store.addEventListener("notice", ({detail}) => {
      notice.textContent = detail;
      if (detail) notice.scrollIntoView({block: "nearest"});
    });
    const syncState = () => {
      findElement(".files").replaceChildren(...this.#createChips());
      if (element.offsetParent) props.value = JSON.stringify(store.state);  // Defer while hidden.
    };
    store.addEventListener("change", syncState);
    gradioReady.then(() => new ResizeObserver(syncState).observe(element));
  }

  #createChips() {
    const {store} = this, {files} = store.state;
    const createChip = (text, ariaLabel, removed) => createElement("li", {}, createElement("span", {title: text}, text),
      createElement("button", {textContent: "×", ariaLabel, onclick: () => store.removeFiles(removed)}));
    const fileChips = files.map((file) => createChip(getFileName(file), `Remove ${getFileName(file)}`, [file]));
    return files.length > 2 ? [createChip(`All ${files.length} files`, "Remove all files", files), ...fileChips] : fileChips;
  }

  // Uploads are serialised, so that files keep the order in which they were added.
  enqueueFiles(files) {
    if (files.length) this.#uploadChain = this.#uploadChain.then(() => this.#submitFiles(files));
  }

  async #submitFiles(files) {
    const {store, element} = this, {maxFiles, maxMegabytes} = store.config, messages = [];
    const freeSlots = maxFiles - store.retainedFiles.length;
    if (files.length > freeSlots) messages.push(`The limit is ${maxFiles} at a time, so ${files.length - freeSlots} were left out.`);
    const allowedFiles = files.slice(0, freeSlots).filter(({name, size}) => {
      if (size > maxMegabytes << 20) messages.push(`${name} is larger than the limit of ${maxMegabytes} MB.`);
      return size <= maxMegabytes << 20;
    });
    const uploadSingleFile = (file) => uploadFiles([file]).catch(() => {
      messages.push(`${file.name} could not be sent. The server may be busy or out of reach; add it again.`);
      return [];
    });
    element.ariaBusy = true;
    // Retry individually, so that an unreadable entry, such as a directory, does not fail its group.
    const paths = await Promise.all(groupFiles(allowedFiles).map(
      (group) => uploadFiles(group).catch(() => Promise.all(group.map(uploadSingleFile)))));
    const {accepted, errors} = await this.#validateUploads(paths.flat(2));
    element.ariaBusy = false;
    for (const file of accepted.length ? store.add(accepted) : []) {
      messages.push(`${getFileName(file)} was in the list already, and has been sent again.`);
    }
    store.showNotice([...messages, ...errors].join("\n"));
  }

  // Resolves to {accepted, errors}. tab_controller.py calls `resolveValidation` with the server's response.
  async #validateUploads(files) {
    if (!files.length) return {accepted: [], errors: []};
    await gradioReady;
    return new Promise((resolve) => {
      this.store.resolveValidation = resolve;
      this.trigger("submit", {uploads: JSON.stringify({files})});
    });
  }

  openFilePicker() { this.element.querySelector("input[type=file]").click(); }

  addExample(file) { this.store.add([file]); }

  async pasteImage() {
    try {
      const [item] = await navigator.clipboard.read();
      const type = item.types.find((mimeType) => mimeType.startsWith("image/"));
      this.enqueueFiles([new File([await item.getType(type)], "pasted.png")]);
    } catch {
      this.store.showNotice("No picture could be read from the clipboard. Copy one, and press Ctrl+V or ⌘V.");
    }
  }

  async addSnapshot() {
    try {
      this.enqueueFiles([await takeSnapshot()].filter(Boolean));
    } catch (error) {
      this.store.showNotice(describeCameraError(error));
    }
  }
}
window.UploadPanel = UploadPanel;
