// This entry point needs no Node APIs, so it runs in a Worker, but it ships without types.
declare module "picomatch/posix.js" {
  export { default } from "picomatch";
}
