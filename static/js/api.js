// Without `validatorUrl: null`, Swagger UI would send the schema's address to a service on the web.
const place = document.getElementById("api");
SwaggerUIBundle({ domNode: place, url: place.dataset.schema, validatorUrl: null, defaultModelsExpandDepth: 0 });
