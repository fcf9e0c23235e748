// What the generated types must allow and refuse. This is compiled, and never run.
import type { components } from "./schema.js";

type Schemas = components["schemas"];

export const optionsMayBeLeftOut: Schemas["CreateModelRequest"] = { X: [[1]], y: ["a"] };
export const methodsMayBeNames: Schemas["CreateComparisonRequest"] = {
  methods: ["euclidean", { algorithm: "lmnn", params: { k: 3 } }],
};
export const evidenceMayBeAbsent: Schemas["Predictions"] = { model_id: "m", predictions: [null] };
export const tensor: Schemas["InferenceRequest"] = {
  inputs: [{ name: "X", shape: [1, 2], datatype: "FP32", data: [[1, 2]] }],
  parameters: { k: 1 },
};

// @ts-expect-error
export const unknownAlgorithm: Schemas["CreateModelRequest"] = { algorithm: "simbaa" };
// @ts-expect-error
export const unknownOption: Schemas["PredictRequest"] = { includes: ["margins"] };
// @ts-expect-error
export const unknownCode: Schemas["Problem"]["code"] = "no_such_code";
