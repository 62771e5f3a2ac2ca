export { DirectoryListing, Launcher } from "./computers.ts";
