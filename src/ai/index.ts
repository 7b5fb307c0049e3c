export type * from "./call.ts";
export { getModel, getModels, getProviders } from "./catalogue/index.ts";
export { calculateCost } from "./cost.ts";
export { createAssistantMessageStream, type WritableAssistantMessageStream } from "./event-queue.ts";
export { fetchHttp, readText } from "./http.ts";
export * from "./messages.ts";
export * from "./model.ts";
export { completeSimple, registerProvider, streamSimple, unregisterProvider } from "./stream.ts";
