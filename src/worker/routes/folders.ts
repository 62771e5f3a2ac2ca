import { now } from "../../db/database.ts";
import { findDependents } from "../../db/dependents.ts";
import { deleteFolder, findFolder, insertFolder, listFolders } from "../../db/folders.ts";
import { folderNotFound, ownComputer } from "../../service/computers.ts";
import { newId } from "../../service/ids.ts";
import { stopAutomations } from "../../service/stop-automations.ts";
import { handlersFor } from "../operation.ts";

export const folderHandlers = handlersFor({
  async createFolder({ platform, caller, body }) {
    await ownComputer(platform, caller, body.targetId);
    const folder = { id: newId("fld"), ...body, createdAt: now() };
    await insertFolder(platform.db, folder);
    return folder;
  },

  listFolders({ platform, caller, query }) {
    return listFolders(platform.db, caller, query);
  },

  async deleteFolder({ platform, caller, params }) {
    const folder = await findFolder(platform.db, params.id);
    if (!folder) throw folderNotFound(params.id);
    await ownComputer(platform, caller, folder.targetId);
    const dependents = await findDependents(platform.db, caller, { on: "folder", id: folder.id });
    await deleteFolder(platform.db, folder.id);
    await stopAutomations(platform, dependents, `Its folder "${folder.name}" has been removed.`);
  },
});
