// Trains a model and predicts with it, through types generated from the OpenAPI file.
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

const { NEARMARGIN_URL = "http://127.0.0.1:8000", NEARMARGIN_API_KEY } = process.env;
const api = createClient<paths>({
  baseUrl: NEARMARGIN_URL,
  headers: NEARMARGIN_API_KEY ? { Authorization: `Bearer ${NEARMARGIN_API_KEY}` } : {},
});

const trained = await api.POST("/models", {
  params: { query: { wait: 60 } },
  body: {
    X: [[1.4, 0.2], [1.3, 0.3], [1.5, 0.1], [4.7, 1.4], [4.5, 1.5], [4.9, 1.3]],
    y: ["setosa", "setosa", "setosa", "versicolor", "versicolor", "versicolor"],
    feature_names: ["length", "width"],
    algorithm: "simba",
    params: { max_iter: 20 },
  },
});
if (trained.error) throw new Error(trained.error.detail);
const params = { path: { id: trained.data.id } };

const predicted = await api.POST("/models/{id}/predict", {
  params,
  body: { records: [{ length: 1.6, width: 0.3 }, { length: 4.4, width: 1.2 }], include: ["neighbors"] },
});
if (predicted.error) throw new Error(predicted.error.detail);
// The answer is text only under `Accept: text/csv`.
if (typeof predicted.data === "string") throw new Error("Expected JSON.");

const refused = await api.POST("/models/{id}/predict", { params, body: { X: [[1.6]] } });

console.log(
  JSON.stringify({
    predictions: predicted.data.predictions,
    nearest: predicted.data.neighbors?.map((neighbors) => neighbors[0]?.label),
    refusal: refused.error?.code,
  }),
);
