CREATE TABLE `removed_users` (
	`name` text PRIMARY KEY NOT NULL,
	`removedAt` text NOT NULL
);
--> statement-breakpoint
ALTER TABLE `automations` ADD `stoppedBecause` text;--> statement-breakpoint
ALTER TABLE `automations` ADD `attendAt` text;--> statement-breakpoint
ALTER TABLE `automations` ADD `inRepository` integer;--> statement-breakpoint
ALTER TABLE `firings` ADD `payload` text;--> statement-breakpoint
ALTER TABLE `firings` ADD `outcome` text GENERATED ALWAYS AS (json_extract(view, '$.outcome')) VIRTUAL;--> statement-breakpoint
CREATE INDEX `firings_queued` ON `firings` (`automationId`,`at`) WHERE outcome = 'queued';--> statement-breakpoint
ALTER TABLE `usage` ADD `createdAt` text DEFAULT '' NOT NULL;--> statement-breakpoint
UPDATE `automations` SET `stoppedBecause` = substr(`lastFiring` ->> 'reason', instr(`lastFiring` ->> 'reason', 'resumes it. ') + 12)
	WHERE NOT `enabled` AND `lastFiring` ->> 'outcome' = 'failed';--> statement-breakpoint
UPDATE `automations` SET `attendAt` = `createdAt` WHERE `enabled`;--> statement-breakpoint
UPDATE `automations` SET `run` = json_set(`run`, '$.targetId', `own`.`id`)
	FROM (SELECT `id`, `owner` FROM `targets` WHERE `primary` AND `deletedAt` IS NULL) AS `own`
	WHERE `own`.`owner` = `automations`.`user` AND `run` ->> 'targetId' IS NULL AND `run` ->> 'folderId' IS NULL;
