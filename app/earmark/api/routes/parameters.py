"""Query parameters as models, so that an unknown one is refused."""

from typing import Annotated

from fastapi import Query

from earmark.services.fields import Fields, GalleryFields, PageFields


class _GalleryPageFields(GalleryFields, PageFields):
    pass


NoQuery = Annotated[Fields, Query()]
InGallery = Annotated[GalleryFields, Query()]
Paged = Annotated[PageFields, Query()]
PagedInGallery = Annotated[_GalleryPageFields, Query()]
