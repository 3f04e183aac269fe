// Report titles and notes. A header applies only while the tab has all the images that it was
// written for. Headers are stored outside the tab state, so typing triggers no render and no job.
class ReportHeaderStore {
  #store;
  #storageKey;
  #headers;

  constructor(store) {
    this.#store = store;
    this.#storageKey = `covers:${store.name}`;
    this.#headers = JSON.parse(sessionStorage.getItem(this.#storageKey)) ?? [];
    store.addEventListener("change", () => {
      // Text that was typed in an empty tab belongs to the next upload only.
      const unassigned = this.#headers.find(({imageKeys}) => !imageKeys.length);
      if (unassigned && store.state.files.length) this.setText(...unassigned.text);
    });
  }

  // Returns [title, notes].
  getText() {
    const currentKeys = this.#getImageKeys();
    const header = this.#headers.findLast(({imageKeys}) => imageKeys.every((key) => currentKeys.includes(key)));
    return header?.text ?? ["", ""];
  }

  setText(title, notes) {
    const imageKeys = this.#getImageKeys();
    const others = this.#headers.filter((header) => header.imageKeys.length && `${header.imageKeys}` !== `${imageKeys}`);
    this.#headers = [...others, {imageKeys, text: [title, notes]}];
    sessionStorage.setItem(this.#storageKey, JSON.stringify(this.#headers));
  }

  #getImageKeys() {
    const {files, choices} = this.#store.state;
    return files.map((file) => `${file}#${choices[`page:${file}`] || 1}`);
  }
}

// The fields' ids come from `create_header_controls` in tab_controller.py.
document.addEventListener("input", ({target}) => {
  const [name, field] = target.closest("[id$=-title], [id$=-notes]")?.id.split("-") ?? [];
  const headers = TabStore.all[name]?.headers;
  headers?.setText(...headers.getText().with(field === "title" ? 0 : 1, target.value));
});
