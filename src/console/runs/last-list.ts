import { createStore } from "../data/store.ts";

/** The address of the list of runs as it was last seen, with its filters. Every way back to the list leads there. */
export const lastRunList = createStore("/runs");
