// Shows the page in a frame of its own, and carries its requests to the kernel and back.

function render({ model, el }) {
  const frame = document.createElement("iframe");
  frame.title = "Solitaire Rush";
  frame.sandbox = "allow-scripts";
  frame.style = "width: 100%; height: 700px; border: 0";
  frame.srcdoc = model.get("page");
  const toKernel = (event) => event.source === frame.contentWindow && model.send(event.data);
  const toPage = (message) => frame.contentWindow?.postMessage(message, "*");
  window.addEventListener("message", toKernel);
  model.on("msg:custom", toPage);
  el.append(frame);
  return () => {
    window.removeEventListener("message", toKernel);
    model.off("msg:custom", toPage);
  };
}

export default { render };
