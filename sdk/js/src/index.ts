export { ErrataClient } from "./client.js";
export { memoryStorage } from "./memory-storage.js";
export type * from "./types.js";
