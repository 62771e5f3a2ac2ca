CREATE TABLE `kept_answers` (
	`id` text PRIMARY KEY NOT NULL,
	`fingerprint` text NOT NULL,
	`answer` text,
	`createdAt` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `restores` (
	`backupId` text PRIMARY KEY NOT NULL,
	`finishedAt` text
);
