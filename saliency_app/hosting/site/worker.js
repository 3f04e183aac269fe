// Runs inference off the main thread. The first message carries the runtime and the graph.
import {env, InferenceSession, Tensor} from "./runtime/ort.js";

env.wasm.numThreads = 1;  // More threads need cross-origin isolation, which an iframe may lack.
let session;

onmessage = async ({data: {runtime, graph, image}}) => {
  try {
    if (graph) {
      env.wasm.wasmBinary = runtime;
      session = await InferenceSession.create(graph);
      return postMessage({});
    }
    const bytes = new Uint8Array(image.data.buffer);
    const pixels = new Tensor("uint8", bytes, [1, image.height, image.width, 4]);
    const density = (await session.run({pixels})).density.data;
    postMessage({image, density}, [bytes.buffer, density.buffer]);
  } catch (error) {
    postMessage({error: error.message ?? String(error)});
  }
};
