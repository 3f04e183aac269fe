// The ONNX graph maps pixels to a density. This script reads the pixels and draws the heatmap.
"use strict";
const getElement = (id) => document.getElementById(id);
const settings = JSON.parse(getElement("settings").textContent);
const COLOUR_TABLE = Uint8Array.from(settings.colourTable);
const MAX_CANVAS_AREA = 4096 * 4096, MAX_CANVAS_SIDE = 16384;  // Canvas limits on phones.
const LONG_PAGE_ASPECT = 2.5;
const heatmap = getElement("heatmap");

let currentJob = {};  // The current file or camera job. Results of superseded jobs are discarded.
let downloadStem;

// The model

async function fetchBytes(path, transform = new TransformStream()) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return new Uint8Array(await new Response(response.body.pipeThrough(transform)).arrayBuffer());
}

// Memoises the promise that `create` returns. After a rejection, the next call retries.
function memoiseAsync(create) {
  let promise;
  return () => promise ??= create().catch((error) => { promise = null; throw error; });
}

const fetchModelFiles = memoiseAsync(async () => {
  const [runtime, graph] = await Promise.all(
    [fetchBytes("runtime/ort.bin", new DecompressionStream("gzip")), fetchBytes("density.onnx")]);
  return {runtime, graph};
});

// Starts a worker, and returns an async function from ImageData to its heatmap overlay.
async function createPredictor() {
  if (location.protocol === "file:") throw new Error(
    "This page needs a web server. In its folder, run: python -m http.server --bind 127.0.0.1");
  let worker, queue = Promise.resolve();
  const sendRequest = (message, transfer) =>
    queue = queue.catch(() => {}).then(() => new Promise((resolve, reject) => {
      worker.onmessage = ({data}) => data.error ? reject(new Error(data.error)) : resolve(data);
      worker.onerror = () => reject(new Error("its script did not run"));
      worker.postMessage(message, transfer);
    }));
  try {
    const files = await fetchModelFiles();
    worker = new Worker("worker.js", {type: "module"});
    await sendRequest(files);
  } catch (error) {
    worker?.terminate();
    throw new Error(`The model did not load (${error.message}). Check your connection, and try again.`);
  }
  return async (image) => overlayHeatmap(await sendRequest({image}, [image.data.buffer]));
}

// Without cross-origin isolation a worker has one thread, so webcam frames alternate between two.
const predictorLoaders = [memoiseAsync(createPredictor), memoiseAsync(createPredictor)]
  .slice(0, navigator.hardwareConcurrency);

// Images

const scratch = document.createElement("canvas").getContext("2d", {willReadFrequently: true});

function readPixels(source, width, height) {
  const scale = Math.min(
    1, Math.sqrt(MAX_CANVAS_AREA / (width * height)), MAX_CANVAS_SIDE / Math.max(width, height));
  const size = [width, height].map((side) => Math.max(1, Math.floor(side * scale)));
  resizeCanvas(scratch.canvas, ...size);
  Object.assign(scratch, {fillStyle: "white", imageSmoothingQuality: "high"});
  scratch.fillRect(0, 0, ...size);
  scratch.drawImage(source, 0, 0, ...size);
  return scratch.getImageData(0, 0, ...size);
}

function resizeCanvas(canvas, width, height) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, {width, height});
}

function overlayHeatmap({image, density}) {
  const bytes = image.data;
  let peak = 0;
  for (let index = 0; index < density.length; index++) if (density[index] > peak) peak = density[index];
  for (let index = 0, offset = 0; index < density.length; index++, offset += 4) {
    const entry = 4 * (density[index] * 255 / peak + 0.5 | 0);
    const transparency = COLOUR_TABLE[entry + 3] / 255;
    bytes[offset] = bytes[offset] * transparency + COLOUR_TABLE[entry];
    bytes[offset + 1] = bytes[offset + 1] * transparency + COLOUR_TABLE[entry + 1];
    bytes[offset + 2] = bytes[offset + 2] * transparency + COLOUR_TABLE[entry + 2];
  }
  return image;
}

function showHeatmap(image, name) {
  resizeCanvas(heatmap, image.width, image.height);
  heatmap.getContext("2d").putImageData(image, 0, 0);
  downloadStem = name;
  heatmap.hidden = getElement("download").disabled = false;
  getElement("invitation").hidden = true;
}

// Runs `task` as the current job, and shows its result as the status.
async function startJob(status, task) {
  stopCamera();
  const thisJob = currentJob = {};
  setStatus(status);
  try {
    const result = await task(thisJob);
    if (currentJob === thisJob) setStatus(result);
  } catch (error) {
    if (currentJob !== thisJob) return;
    stopCamera();
    setStatus("", error.message);
  }
}

function setStatus(status, errorMessage = "") {
  getElement("status").textContent = status;
  getElement("problem").textContent = errorMessage;
}

function openFile(file) {
  if (file) startJob(`Predicting ${file.name}…`, async (thisJob) => {
    const predict = await predictorLoaders[0]();
    const image = await decodeImage(file), {naturalWidth: width, naturalHeight: height} = image;
    if (currentJob !== thisJob) return;
    const overlay = await predict(readPixels(image, width, height));
    if (currentJob !== thisJob) return;
    showHeatmap(overlay, file.name.replace(/\.[^.]*$/, ""));
    const isLong = height > LONG_PAGE_ASPECT * width;
    return file.name + (isLong ? " was predicted whole. For a long page, try one screenful at a time." : "");
  });
}

async function decodeImage(file) {
  const image = Object.assign(new Image(), {src: URL.createObjectURL(file)});
  await new Promise((resolve) => { image.onload = image.onerror = resolve; });
  URL.revokeObjectURL(image.src);
  const area = image.naturalWidth * image.naturalHeight;
  if (!area) throw new Error(`This browser cannot read ${file.name} as a picture. Try a JPEG or a PNG.`);
  if (area > settings.maxPixels) throw new Error(
    `${file.name} is larger than the limit of ${settings.maxPixels / 1e6} megapixels.`);
  return image;
}

// The webcam

async function runCamera(thisJob) {
  thisJob.isCamera = true;
  getElement("camera").textContent = "Stop webcam";
  const stream = await openCameraStream();
  const video = Object.assign(document.createElement("video"), {srcObject: stream, muted: true, playsInline: true});
  const [track] = stream.getTracks();
  if (currentJob !== thisJob) return track.stop();
  thisJob.track = track;
  track.onended = () => { stopCamera(); setStatus("", "The camera was disconnected."); };
  await Promise.all([video.play(), predictorLoaders[0]()]);
  if (currentJob === thisJob) setStatus("Live. Stop the webcam to keep a frame.");
  let capturedTime = -1, displayedTime = -1;
  await Promise.all(predictorLoaders.map(async (loadPredictor) => {
    const predict = await loadPredictor();
    while (currentJob === thisJob) {
      // Wait half a frame interval, so that the two workers do not capture the same frame.
      if (document.hidden || video.currentTime < capturedTime + 1 / 60) {
        await new Promise(requestAnimationFrame);
        continue;
      }
      const time = capturedTime = video.currentTime;
      const overlay = await predict(readPixels(video, video.videoWidth, video.videoHeight));
      if (currentJob !== thisJob || time < displayedTime) continue;
      displayedTime = time;
      showHeatmap(overlay, "webcam");
    }
  }));
}

async function openCameraStream() {
  if (!navigator.mediaDevices) throw new Error("Browsers allow a camera only on localhost or an https address.");
  try {
    return await navigator.mediaDevices.getUserMedia({video: {width: 640, height: 480, frameRate: 30}});
  } catch (error) {
    throw new Error({
      NotAllowedError: "The camera is blocked. Allow it in the browser's settings for this site, and try again.",
      NotFoundError: "No camera was found. Connect one, and try again.",
    }[error.name] ?? "The camera is busy or would not start. Close other programs that use it, and try again.");
  }
}

function stopCamera() {
  currentJob.track?.stop();
  currentJob = {};
  getElement("camera").textContent = "Start webcam";
  setStatus("");
}

// The controls

getElement("choose").onclick = () => getElement("file").click();
getElement("file").onchange = ({target}) => { openFile(target.files[0]); target.value = ""; };
getElement("camera").onclick = () => currentJob.isCamera ? stopCamera() : startJob("Starting the webcam…", runCamera);
getElement("download").onclick = () => {
  const download = `${downloadStem}.overlay.jpg`;
  heatmap.toBlob((blob) => {
    const href = URL.createObjectURL(blob);
    Object.assign(document.createElement("a"), {href, download}).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }, "image/jpeg", 0.9);
};
addEventListener("dragover", (event) => event.preventDefault());
for (const eventType of ["drop", "paste"]) addEventListener(eventType, (event) => {
  event.preventDefault();
  const [file] = (event.dataTransfer ?? event.clipboardData).files;
  if (file) openFile(file);
  else getElement("problem").textContent = "That holds no picture. Copy or drop the picture itself, not its address.";
});

getElement("scale").getContext("2d").putImageData(overlayHeatmap({
  image: new ImageData(new Uint8ClampedArray(1024).fill(255), 256),
  density: Array.from({length: 256}, (_, level) => level),
}), 0, 0);
startJob("Loading the model…", async () => { await predictorLoaders[0](); return "Ready."; });
