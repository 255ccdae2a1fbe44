import type { KeyValueStorage } from "./types.js";

/** For tests and scripts: nothing survives the process. */
export function memoryStorage(): KeyValueStorage {
  const items = new Map<string, string>();
  return {
    getItem: (key) => items.get(key),
    setItem: (key, value) => items.set(key, value),
    removeItem: (key) => items.delete(key),
    getAllKeys: () => [...items.keys()],
  };
}
