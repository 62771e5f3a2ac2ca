CREATE TABLE `guest_primaries` (
	`user` text PRIMARY KEY NOT NULL,
	`targetId` text NOT NULL
);
--> statement-breakpoint
ALTER TABLE `bindings` ADD `automatic` integer DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE `interactions` ADD `keptFor` text;--> statement-breakpoint
ALTER TABLE `push_subscriptions` ADD `authorization` text;--> statement-breakpoint
ALTER TABLE `push_subscriptions` ADD `lastFailure` text;--> statement-breakpoint
ALTER TABLE `revisions` ADD `automatic` integer DEFAULT false NOT NULL;