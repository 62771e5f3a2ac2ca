CREATE TABLE `automations` (
	`id` text PRIMARY KEY NOT NULL,
	`name` text NOT NULL,
	`user` text NOT NULL,
	`tokenId` text NOT NULL,
	`when` text NOT NULL,
	`run` text NOT NULL,
	`secret` text,
	`enabled` integer NOT NULL,
	`nextAt` text,
	`lastRunId` text,
	`lastFiring` text,
	`createdAt` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `firings` (
	`id` text PRIMARY KEY NOT NULL,
	`automationId` text NOT NULL,
	`view` text NOT NULL,
	`at` text NOT NULL
);
--> statement-breakpoint
CREATE INDEX `firings_by_automation` ON `firings` (`automationId`,`at`,`id`);--> statement-breakpoint
CREATE TABLE `retention` (
	`id` integer PRIMARY KEY NOT NULL,
	`closedDays` real,
	`idleDays` real
);
--> statement-breakpoint
CREATE TABLE `usage` (
	`hour` text NOT NULL,
	`runId` text NOT NULL,
	`agent` text NOT NULL,
	`user` text NOT NULL,
	`owner` text NOT NULL,
	`targetId` text NOT NULL,
	`inputTokens` integer NOT NULL,
	`outputTokens` integer NOT NULL,
	`cost` real,
	`currency` text,
	PRIMARY KEY(`hour`, `runId`)
);
--> statement-breakpoint
ALTER TABLE `runs` ADD `plainTitle` text;--> statement-breakpoint
ALTER TABLE `runs` ADD `bytes` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `runs` ADD `automationId` text GENERATED ALWAYS AS (json_extract(view, '$.automationId')) VIRTUAL;--> statement-breakpoint
CREATE INDEX `runs_by_automation` ON `runs` (`automationId`,`createdAt`,`id`) WHERE automationId is not null;