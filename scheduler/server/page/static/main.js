// Each part of the page has a module, an element in index.html and a route of its own.

import "./status.js";
import "./map.js";
import "./pending.js";
import "./queues.js";
import "./detail.js";
import "./search.js";
