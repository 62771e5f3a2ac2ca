ALTER TABLE `runs` ADD `realWorkdir` text;--> statement-breakpoint
ALTER TABLE `runs` ADD `updatedAt` text GENERATED ALWAYS AS (json_extract(view, '$.updatedAt')) VIRTUAL;--> statement-breakpoint
CREATE INDEX `runs_by_activity` ON `runs` (`updatedAt`,`id`);--> statement-breakpoint
CREATE INDEX `runs_by_user_activity` ON `runs` (`user`,`updatedAt`,`id`);--> statement-breakpoint
CREATE INDEX `runs_by_owner_activity` ON `runs` (`owner`,`updatedAt`,`id`) WHERE user <> owner;--> statement-breakpoint
-- Rows from before these fields get defaults. A run writes its true `lastStopReason` when it next wakes.
UPDATE `runs` SET `view` = json_insert(`view`, '$.lastStopReason', NULL, '$.heldTurns', 0, '$.background', json('[]'));
