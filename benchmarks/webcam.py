"""The frame rate of the Webcam tab, with Chromium's fake camera of 30 frames a second."""

from playwright.sync_api import Page

# In a baseline commit without a player, each image from the server is one frame.
_COUNT_FRAMES = """async (seconds) => {
  let images = 0;
  const view = document.querySelector(".block.live-view");
  view.addEventListener("load", () => { images += 1; }, true);
  const video = view.querySelector("video");
  const countFrames = () => new Promise((resolve) => video
    ? video.requestVideoFrameCallback((_, {presentedFrames}) => resolve(presentedFrames))
    : resolve(images));
  const [firstFrame, firstImage, start] = [await countFrames(), images, performance.now()];
  await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  const frames = await countFrames() - firstFrame;
  const elapsed = (performance.now() - start) / 1000;
  return [frames / elapsed, (images - firstImage) / elapsed];
}"""


def measure_frame_rates(page: Page, seconds: float) -> list[float]:
    """Start the camera, and return the frames shown and the images received per second."""
    page.get_by_role("tab", name="Webcam").click()
    page.locator("#camera").get_by_text("Click to Access Webcam").click()
    page.wait_for_function("document.querySelector('#camera video').videoWidth > 0")
    page.locator("#camera").get_by_text("Record").click()
    page.get_by_role("img", name="Live heatmap").wait_for()
    return page.evaluate(_COUNT_FRAMES, seconds)
