// Gradio keeps a camera streaming until the page is closed. Stop it when the user presses Stop or
// selects another tab.
const cameras = new WeakMap();  // By video element: its constraints, and whether it is recording.
const RECORD_SELECTOR = "#camera .capture-button";

function stopCamera(video) {
  if (liveVideo?.srcObject === video.srcObject) liveVideo.pause();  // Keeps the last frame visible.
  for (const track of video.srcObject?.getTracks() ?? []) track.stop();
  video.srcObject = null;
}

async function startCamera(video, camera) {
  const stream = await navigator.mediaDevices.getUserMedia({video: camera.constraints});
  stopCamera(video);
  video.srcObject = stream;
  if (camera.recording) await video.play();
  else stopCamera(video);  // Recording was stopped while the camera was starting.
}

function stopRecording(video) {
  if (cameras.get(video).recording) document.querySelector(RECORD_SELECTOR).click();
  stopCamera(video);
}

// Use the capture phase, because this event does not bubble.
document.addEventListener("loadstart", ({target: video}) => {
  if (!video.srcObject || !video.closest("#camera")) return;
  const camera = cameras.get(video) ?? {recording: false};
  camera.constraints = video.srcObject.getVideoTracks()[0].getConstraints();
  cameras.set(video, camera);
  const frame = video.parentElement;
  if (!frame.offsetWidth) stopRecording(video);
  camera.observer ??= new ResizeObserver(() => { if (!frame.offsetWidth) stopRecording(video); });
  camera.observer.observe(frame);
}, true);

document.addEventListener("click", ({target}) => {
  if (!target.closest?.(RECORD_SELECTOR)) return;
  const video = document.querySelector("#camera video");
  const camera = cameras.get(video);
  camera.recording = !camera.recording;
  if (!camera.recording) stopCamera(video);
  else if (!video.srcObject) startCamera(video, camera);
}, true);

// The server sends a transparent overlay several times a second. It lies over a second player of the
// camera's stream, which the browser composites without the main thread.
let liveVideo, overlayCanvas;

document.addEventListener("load", ({target: image}) => {
  const view = image.closest?.(".block.live-view");
  const video = document.querySelector("#camera video");
  if (!view || !cameras.get(video)?.recording) return;
  if (!liveVideo?.isConnected) {
    liveVideo = createElement("video", {autoplay: true, muted: true, playsInline: true});
    overlayCanvas = createElement("canvas", {role: "img", ariaLabel: "Live heatmap"});
    const stack = createElement("div", {className: "live-stack"});
    stack.append(liveVideo, overlayCanvas);
    view.prepend(stack);
  }
  if (liveVideo.srcObject !== video.srcObject) liveVideo.srcObject = video.srcObject;
  Object.assign(overlayCanvas, {width: image.naturalWidth, height: image.naturalHeight});  // Clears it.
  overlayCanvas.getContext("2d").drawImage(image, 0, 0);
}, true);

function describeCameraError(error) {
  if (!navigator.mediaDevices) return "Browsers allow a camera only on localhost or an https address.";
  return {
    NotAllowedError: "The camera is blocked. Allow it in the browser's settings for this site, and try again.",
    NotFoundError: "No camera was found. Connect one, and try again.",
  }[error.name] ?? "The camera is busy or would not start. Close other programs that use it, and try again.";
}

// Gradio shows no message when a camera is missing or busy.
function showCameraNotice(message) {
  const notice = document.querySelector("#camera-notice [role=alert]");
  if (notice?.parentElement.offsetParent) notice.textContent = message;
}
if (navigator.mediaDevices) {
  navigator.mediaDevices.getUserMedia = (constraints) => {
    const streamPromise = MediaDevices.prototype.getUserMedia.call(navigator.mediaDevices, constraints);
    streamPromise.then(() => showCameraNotice(""), (error) => showCameraNotice(describeCameraError(error)));
    return streamPromise;
  };
} else {
  document.addEventListener("click", ({target}) => target.closest("#camera") && showCameraNotice(describeCameraError()));
}

// Resolves to a File, or to null if the user closes the preview.
async function takeSnapshot() {
  const srcObject = await navigator.mediaDevices.getUserMedia({video: {width: {ideal: 1920}}});
  const video = createElement("video", {srcObject, autoplay: true, muted: true, playsInline: true});
  const shutter = createElement("button", {textContent: "Take the photo", className: "main", disabled: true});
  video.onplaying = () => { shutter.disabled = false; };
  const dialog = showDialog("Camera", video, shutter);
  const blob = await new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(null));
    shutter.onclick = () => {
      const canvas = createElement("canvas", {width: video.videoWidth, height: video.videoHeight});
      canvas.getContext("2d").drawImage(video, 0, 0);
      canvas.toBlob(resolve, "image/jpeg", 0.92);
    };
  });
  stopCamera(video);
  dialog.close();
  return blob && new File([blob], "snapshot.jpg");
}
