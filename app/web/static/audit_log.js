import { showAudit } from "./audit.js";
import { follow } from "./status.js";

follow(showAudit);
