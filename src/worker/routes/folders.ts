import { now } from "../../db/database.ts";
import { deleteFolder, findFolder, insertFolder, listFolders } from "../../db/folders.ts";
import { folderNotFound, ownComputer } from "../../service/computers.ts";
import { newId } from "../../service/ids.ts";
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
    await deleteFolder(platform.db, folder.id);
  },
});
