"""Labels in the forms that their makers distribute: four data sets, and COCO keypoints."""
