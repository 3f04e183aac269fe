// <clip-player> controls the preceding video, whose native controls would be under the boxes.
// <box-times> lists that video's boxes, with inputs for their start and end times.
const findVideo = (element) => element.closest("[data-tab]").querySelector("video");
const formatTime = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;
const VIDEO_EVENTS = ["timeupdate", "seeking", "play", "pause", "durationchange", "volumechange", "emptied"];

customElements.define("clip-player", class extends HTMLElement {
  connectedCallback() {
    if (this.shadowRoot) return;
    const video = findVideo(this), result = this.closest(".result");
    const playButton = createElement("button", {className: "main"});
    playButton.onclick = () => video.paused ? video.play() : video.pause();
    const muteButton = createElement("button", {onclick: () => { video.muted = !video.muted; }});
    const slider = createElement("input", {type: "range", step: 0.04, ariaLabel: "Time in the video"});
    const time = createElement("time");
    slider.oninput = () => { video.currentTime = slider.value; };
    this.attachShadow({mode: "open"}).append(createElement("style", {}, PLAYER_STYLE),
      createElement("div", {className: "player"}, playButton, slider, time, muteButton));
    const syncControls = () => {
      const {currentTime, paused, muted} = video, duration = video.duration || 0;
      playButton.textContent = paused ? "Play" : "Pause";
      muteButton.textContent = muted ? "Unmute" : "Mute";
      time.textContent = formatTime(currentTime);
      Object.assign(slider, {max: duration, value: currentTime});
      result.style.setProperty("--played", `${100 * currentTime / duration || 0}%`);  // For the charts.
      video.nextElementSibling.renderBoxes();
    };
    for (const type of VIDEO_EVENTS) video.addEventListener(type, syncControls);
    syncControls();
  }
});

document.addEventListener("click", ({target, clientX}) => {
  const chart = target.closest?.(".result .timeline svg");
  if (!chart) return;
  const {left, width} = chart.getBoundingClientRect(), video = findVideo(chart);
  video.currentTime = video.duration * (clientX - left) / width;
});

customElements.define("box-times", class extends HTMLElement {
  #rows = new Map();  // By box. Rows are reused, so that a server response does not interrupt typing.

  connectedCallback() {
    if (!this.shadowRoot) this.attachShadow({mode: "open"}).append(createElement("style", {}, PLAYER_STYLE));
    this.store = TabStore.fromElement(this);
    this.store.addEventListener("change", this.renderBoxes);
    this.renderBoxes();
  }

  disconnectedCallback() { this.store.removeEventListener("change", this.renderBoxes); }

  get #boxes() { return this.store.state.boxes[this.store.state.files[0]] ?? []; }

  renderBoxes = () => {
    syncNodes(this.#rows, this.#boxes, this.shadowRoot, (box) => this.#createRow(box));
    for (const [box, row] of this.#rows) row.ariaLabel = row.firstChild.textContent = box.name;
  };

  #createRow(box) {
    const errorMessage = createElement("p", {role: "alert"}), video = findVideo(this);
    const [start, end] = ["start", "end"].map((key) => createElement("input", {
      type: "number", min: 0, step: "any", value: box[key] ?? "", placeholder: key, onchange: () => applyTimes(),
    }));
    const applyTimes = () => {
      const times = {start: Number(start.value), end: end.value ? Number(end.value) : Infinity};
      const isValid = 0 <= times.start && times.start < times.end;
      errorMessage.textContent = isValid ? "" : "Not applied: the start must be 0 or more, and before the end.";
      if (!isValid) return;
      Object.assign(box, times, end.value ? {} : {end: undefined});
      this.store.commit();
    };
    const createField = (label, input) => createElement("span", {},
      createElement("label", {}, label, input, "s"), createElement("button", {
        textContent: "Now", ariaLabel: `${label} now`, title: "The time that the video is at",
        onclick: () => { input.value = Math.floor(100 * video.currentTime) / 100; applyTimes(); },
      }));
    const seekButton = createElement("button", {className: "name", title: "Go to its start"});
    seekButton.onclick = () => { video.currentTime = (box.start ?? 0) + 0.001; };
    return createElement("div", {className: "times", role: "group"},
      seekButton, createField("From", start), createField("Until", end), errorMessage);
  }
});

// Gradio hides a tab with CSS, which does not pause its videos. The play event does not bubble.
const hiddenVideoObserver = new ResizeObserver((entries) => {
  for (const {target} of entries) if (!target.offsetWidth) target.pause();
});
document.addEventListener("play", ({target}) => {
  if (target.matches(".result video")) hiddenVideoObserver.observe(target);
}, true);
document.addEventListener("pause", ({target}) => hiddenVideoObserver.unobserve(target), true);
