// Without `validatorUrl: null`, the page would send this service's address to swagger.io.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#routes", deepLinking: true, validatorUrl: null });
