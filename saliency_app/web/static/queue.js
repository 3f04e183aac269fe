// Marks each component whose request waits in Gradio's queue, so that page.css can show a notice.
// Gradio exposes that state only as the start of its status text.
new MutationObserver(() => {
  for (const tracker of document.querySelectorAll("[data-testid=status-tracker]")) {
    const status = tracker.querySelector(".progress-text")?.textContent ?? "";
    tracker.parentElement.toggleAttribute("data-queued", status.trimStart().startsWith("queue:"));
  }
}).observe(document.documentElement, {childList: true, subtree: true});
