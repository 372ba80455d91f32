import { showAuditLog } from "./audit.js";
import { follow } from "./status.js";

follow(showAuditLog);
