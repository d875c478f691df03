"""Label files of other tools: COCO, VIA and PNG masks. Importing these modules does not load torch."""
