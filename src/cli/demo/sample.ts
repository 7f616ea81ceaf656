function routeFile(...routes: string[]): string {
  const lines = [
    'import { Router } from "express";',
    'import { requireAuth } from "../auth.js";',
    'import * as handlers from "../handlers.js";',
    "",
    "export const router = Router();",
    ...routes,
  ];
  return `${lines.join("\n")}\n`;
}

/** The routes of a small web shop, some of which anybody can call. */
export const SAMPLE_FILES: Record<string, string> = {
  "auth.js": `export function requireAuth(request, response, next) {
  if (request.session?.user) next();
  else response.sendStatus(401);
}
`,
  "handlers.js": `import { checkSignature, database } from "./shop.js";

export const exportCustomers = (request, response) => response.json(database.customers());
export const downloadInvoice = (request, response) => checkSignature(request).then((id) => response.send(database.pdf(id)));
export const deleteUser = (request, response) => response.json(database.deleteUser(request.params.id));
`,
  "routes/admin.js": routeFile(
    'router.get("/admin/stats", requireAuth, handlers.showStats);',
    'router.post("/admin/export", handlers.exportCustomers);',
  ),
  "routes/cart.js": routeFile(
    'router.get("/cart", requireAuth, handlers.showCart);',
    'router.put("/cart/:sku", requireAuth, handlers.setQuantity);',
  ),
  "routes/invoices.js": routeFile(
    'router.get("/invoices", requireAuth, handlers.listInvoices);',
    'router.get("/invoices/:id/pdf", handlers.downloadInvoice);',
  ),
  "routes/orders.js": routeFile(
    'router.get("/orders", requireAuth, handlers.listOrders);',
    'router.post("/orders", requireAuth, handlers.placeOrder);',
    'router.post("/orders/:id/refund", requireAuth, handlers.refundOrder);',
  ),
  "routes/users.js": routeFile(
    'router.get("/users/:id", requireAuth, handlers.showUser);',
    'router.patch("/users/:id", requireAuth, handlers.updateUser);',
    'router.delete("/users/:id", handlers.deleteUser);',
  ),
};
