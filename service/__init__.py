"""The REST service. Its public interface is the `nearmargin` command and the OpenAPI file."""

__all__: list[str] = []
