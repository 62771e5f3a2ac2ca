import { app } from "./app.ts";
import { warmUp } from "./warm-up.ts";

export { AccessLeases } from "../../durable-objects/access-leases/index.ts";
export { AcpConnection } from "../../durable-objects/acp-connection/index.ts";
export { ChangeFeed } from "../../durable-objects/change-feed/index.ts";
export { Target } from "../../durable-objects/computer/index.ts";
export { Run } from "../../durable-objects/run/index.ts";
export { Scheduler } from "../../durable-objects/scheduler/index.ts";
export { SearchIndex } from "../../durable-objects/search-index/index.ts";

export { HeavyRequest } from "./heavy-request.ts";

await warmUp(app);
export default app;
