// <box-editor> overlays an image, and edits the boxes that the tab state has under one key.
// Its `data` comes from templates/views.html. Boxes are in original image pixels.
const BOX_FIELDS = ["x", "y", "width", "height"];
const ARROWS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};
const MIN_BOX_SIDE = 8;  // In CSS pixels.
const KEY_STEP = 4;  // In CSS pixels.
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

customElements.define("box-editor", class extends HTMLElement {
  static observedAttributes = ["data"];
  #nodes = new Map();  // By box. Nodes are reused, so that a server response does not interrupt an edit.
  #drag = null;

  constructor() {
    super();
    this.attachShadow({mode: "open"}).append(createElement("style", {}, BOX_STYLE));
    this.shadowRoot.addEventListener("pointerdown", (event) => this.#startDrag(event));
    this.onpointermove = (event) => this.#drag?.onMove(this.#getImagePoint(event));
    this.onpointerup = this.onpointercancel = () => this.#endDrag();
  }

  connectedCallback() {
    this.store = TabStore.fromElement(this);
    this.store.addEventListener("change", this.renderBoxes);
    this.surface ??= this.shadowRoot.appendChild(createElement("div", {className: "surface"}));
    this.renderBoxes();
  }

  disconnectedCallback() { this.store.removeEventListener("change", this.renderBoxes); }

  attributeChangedCallback(name, old, value) {
    const previous = this.data?.key;
    this.data = JSON.parse(value);
    if (this.data.crop && this.data.key !== previous) requestAnimationFrame(() => this.#scrollToCrop());
    if (this.store) this.renderBoxes();
  }

  get storedBoxes() { return this.store.state.boxes[this.data.key] ?? []; }

  get #isVariant() { return Boolean(this.closest(".variants")); }

  renderBoxes = () => {
    if (!this.isConnected) return;
    const {storedBoxes, data: {boxes: serverBoxes, size: [width, height]}} = this;
    const inherited = this.data.crop ? serverBoxes.slice(storedBoxes.length) : getFollowedBoxes(this.store, this.data);
    const boxes = [...storedBoxes, ...inherited];
    const currentTime = this.parentElement.querySelector("video")?.currentTime;
    syncNodes(this.#nodes, boxes, this.shadowRoot, (box) => this.#createNode(box));
    for (const [box, node] of this.#nodes) {
      Object.assign(node.style, {
        left: `${100 * box.x / width}%`, top: `${100 * box.y / height}%`,
        width: `${100 * box.width / width}%`, height: `${100 * box.height / height}%`,
        // Stack smaller boxes on top, so that a nested box stays clickable.
        zIndex: 1 + boxes.filter((other) => other.width * other.height > box.width * box.height).length,
      });
      if (node.ariaLabel !== box.name) node.showName?.();
      node.ariaLabel = box.name;
      node.hidden = currentTime < (box.start ?? 0) || currentTime >= (box.end ?? Infinity);
      node.classList.toggle("inherited", inherited.includes(box));
      node.classList.toggle("near-top", box.y < 0.04 * width);
      node.classList.toggle("near-right", box.x > 0.65 * width);
      // Show a share only on a box that has not changed since the server measured it.
      const measuredBox = serverBoxes.find((other) => ["name", ...BOX_FIELDS].every((key) => other[key] === box[key]));
      if (!this.data.crop) node.querySelector("b").textContent = measuredBox?.shareText ?? "…";
    }
  };

  // Adds a box at the centre of the visible area, for users without a mouse.
  addBox(name = this.#makeUniqueName()) {
    const frame = this.closest(".frame");
    frame.scrollIntoView({block: "nearest"});
    const {left, top, width, height} = frame.getBoundingClientRect();
    const [x, y] = this.#getImagePoint({clientX: left + width / 2, clientY: top + height / 2});
    const [horizontal, vertical] = this.data.size.map((side) => Math.ceil(Math.min(side, this.data.size[0] / 2) / 2));
    const box = {name, x, y, width: horizontal, height: Math.ceil(vertical / 2)};
    this.#moveBox(box, x - box.width / 2, y - box.height / 2);
    this.store.commit();
    this.#nodes.get(box).focus({preventScroll: true});
  }

  // On a long page, the crop may be outside the visible area.
  #scrollToCrop() {
    if (!this.isConnected) return;  // Gradio creates a detached copy of each response for diffing.
    const [{y}] = [...this.storedBoxes, ...this.data.boxes];
    this.closest(".frame").scrollTop = y / this.#scale - 20;
  }

  #createNode(box) {
    const node = createElement("div", {className: this.data.crop ? "box crop" : "box", tabIndex: 0, role: "group"});
    node.box = box;
    node.onkeydown = (event) => { if (event.target === node) this.#handleKey(event, box); };
    if (this.data.crop) return node;
    const name = createElement("input", {maxLength: 80, ariaLabel: "Region name"});
    name.oninput = () => { name.size = Math.max(name.value.length, 2); };
    node.showName = () => { name.value = box.name; name.oninput(); };
    name.onkeydown = ({key}) => {
      if (key === "Escape") name.value = box.name;
      if (key === "Enter" || key === "Escape") node.focus({preventScroll: true});
    };
    name.onblur = () => {
      name.value = name.value.trim() || box.name;
      if (name.value === box.name) return;
      if (this.#isVariant) renameRegion(this.store, this.data.key, box, name.value);
      else box.name = name.value;
      this.store.commit();
    };
    const removeButton = createElement("button", {textContent: "×", ariaLabel: "Remove region"});
    removeButton.onclick = () => this.#removeBox(box);
    node.append(createElement("span", {className: "label"}, name, createElement("b"), removeButton));
    node.append(...["nw", "ne", "sw", "se"].map((corner) => createElement("i", {className: corner})));
    return node;
  }

  #makeUniqueName() {
    const isTaken = (name) => hasStoredBox(this.store.state, this.data.key, name) || isStoredInAnyVariant(this.store, name);
    const {namePrefix = "Region"} = this.data;
    let number = 1;
    while (isTaken(`${namePrefix} ${number}`)) number += 1;
    return `${namePrefix} ${number}`;
  }

  get #scale() { return this.data.size[0] / this.offsetWidth; }

  #getImagePoint({clientX, clientY}) {
    const {left, top} = this.getBoundingClientRect();
    return [clientX - left, clientY - top].map(
      (offset, axis) => clamp(Math.round(offset * this.#scale), 0, this.data.size[axis]));
  }

  // Editing an inherited box copies it into this image's state.
  #updateBox(box, changes) {
    if (!this.storedBoxes.includes(box)) this.store.state.boxes[this.data.key] = [...this.storedBoxes, box];
    Object.assign(box, changes);
    this.renderBoxes();
  }

  #moveBox(box, x, y) {
    const [width, height] = this.data.size;
    this.#updateBox(box, {x: clamp(Math.round(x), 0, width - box.width), y: clamp(Math.round(y), 0, height - box.height)});
  }

  #setCorners(box, [x1, y1], [x2, y2]) {
    const [width, height] = [Math.abs(x2 - x1), Math.abs(y2 - y1)];
    if (Math.min(width, height) < Math.max(1, MIN_BOX_SIDE * this.#scale)) return;
    this.#updateBox(box, {x: Math.min(x1, x2), y: Math.min(y1, y2), width, height});
  }

  #removeBox(box) {
    this.store.state.boxes[this.data.key] = this.storedBoxes.filter((other) => other !== box);
    if (this.#isVariant) markRegionRemoved(this.store, this.data.key, box.name);
    this.store.commit();
  }

  #startDrag(event) {
    const {target} = event, node = target.closest(".box"), start = this.#getImagePoint(event);
    // A touch scrolls, unless it starts on the selected box.
    const isScrollGesture = event.pointerType === "touch" && !node?.matches(":focus-within");
    if (event.button || isScrollGesture || target.closest(".label") || (this.data.crop && !node)) return;
    const box = node?.box ?? {name: this.#makeUniqueName()}, previous = {...box};
    let onMove = ([x, y]) => this.#moveBox(box, previous.x + x - start[0], previous.y + y - start[1]);
    if (!node) onMove = (point) => this.#setCorners(box, start, point);
    if (target.matches("i")) {
      const [vertical, horizontal] = target.className;
      const opposite = [box.x + (horizontal === "w" ? box.width : 0), box.y + (vertical === "n" ? box.height : 0)];
      onMove = (point) => this.#setCorners(box, opposite, point);
    }
    this.#drag = {box, previous, onMove};
    this.setPointerCapture(event.pointerId);
  }

  #endDrag() {
    const {box, previous} = this.#drag ?? {};
    this.#drag = null;
    if (!box || BOX_FIELDS.every((field) => box[field] === previous[field])) return;
    this.store.commit();
    if (!previous.width) this.#focusNameInput(box);
  }

  #focusNameInput(box) {
    const name = this.#nodes.get(box).querySelector("input");
    name.focus({preventScroll: true});
    name.select();
  }

  #handleKey(event, box) {
    const {key, shiftKey} = event, {crop, size} = this.data;
    if (key in ARROWS) {
      const [horizontal, vertical] = ARROWS[key].map((sign) => sign * Math.ceil(KEY_STEP * this.#scale));
      const corner = [Math.min(box.x + box.width + horizontal, size[0]), Math.min(box.y + box.height + vertical, size[1])];
      if (shiftKey && !crop) this.#setCorners(box, [box.x, box.y], corner);
      else this.#moveBox(box, box.x + horizontal, box.y + vertical);
      this.store.commit();
    } else if (crop) return;
    else if (key === "Enter") this.#focusNameInput(box);
    else if (key === "Delete" || key === "Backspace") this.#removeBox(box);
    else return;
    event.preventDefault();
  }
});
