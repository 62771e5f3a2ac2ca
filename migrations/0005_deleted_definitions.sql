ALTER TABLE `mcp_servers` ADD `deletedAt` text;--> statement-breakpoint
ALTER TABLE `revisions` ADD `deletedAt` text;