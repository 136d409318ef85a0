"""Rigid registration of a participant's anatomy to their BOLD, and a score that tells whether it worked."""

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from nibabel.affines import apply_affine, from_matvec, voxel_sizes
from scipy import ndimage
from sklearn.metrics import mutual_info_score

from brainmoe.errors import RecordError

_WORKING_MM = 2
_MARGIN_MM = 4
_PITCHES = (0, -20, 20)  # degrees. Slices are often tilted so far, and C-PAC takes the tilt out of the header.
_NEIGHBOUR_MM = 8
_BACKGROUND_MM = 10
_BINS = 16


def register(t1: nib.Nifti1Image, segmentation: nib.Nifti1Image, bold: nib.Nifti1Image) -> tuple[np.ndarray, float]:
    """The 4 x 4 move from the anatomy's millimetres to the BOLD's, and its alignment score."""
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)  # threads would change the order of sums
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    anatomy, brain = _coarse_brain(t1, segmentation)
    fixed, moving = _to_itk(anatomy), _to_itk(bold)
    # A margin lets the brain's outline guide the search.
    near_brain = ndimage.distance_transform_edt(~brain, voxel_sizes(anatomy.affine)) <= _MARGIN_MM
    mask = _to_itk(nib.Nifti1Image(near_brain.astype(np.uint8), anatomy.affine))
    try:
        rough = [_optimise(fixed, moving, mask, start, blurs_mm=[4]) for start in _starts(fixed, moving)]
        best, _ = _optimise(fixed, moving, mask, min(rough, key=lambda result: result[1])[0], blurs_mm=[2, 0])
    except RuntimeError as error:  # ITK's only kind of error
        raise RecordError(
            "failed registration", "the anatomy and the BOLD never overlap. Check that both images show a brain."
        ) from error
    move = from_matvec(np.reshape(best.GetMatrix(), (3, 3)), best.TransformPoint((0, 0, 0)))
    return move, alignment(anatomy, brain, bold, move)


def alignment(anatomy: nib.Nifti1Image, brain: np.ndarray, bold: nib.Nifti1Image, move: np.ndarray) -> float:
    """How many times more the two images' fine detail shares here than at the best of six nearby places.

    Any pose that matches the outline satisfies the optimiser, but only the right one matches the folds within.
    """
    inside = ndimage.distance_transform_edt(brain, voxel_sizes(anatomy.affine)) > _MARGIN_MM
    points = apply_affine(move @ anatomy.affine, np.argwhere(inside))
    tissue, contrast = _detail(anatomy)[inside], _detail(bold)
    shifts = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]) * _NEIGHBOUR_MM
    voxels = (apply_affine(np.linalg.inv(bold.affine), points + shift).T for shift in shifts)
    samples = np.array([ndimage.map_coordinates(contrast, where, order=1, cval=np.nan) for where in voxels])
    seen = np.isfinite(samples).all(axis=0)
    if seen.sum() < _BINS**2:
        return 0.0
    here, *nearby = (mutual_info_score(_binned(tissue[seen]), _binned(sample[seen])) for sample in samples)
    return here / max(nearby) if here else 0.0


def _detail(image: nib.Nifti1Image) -> np.ndarray:
    """The image without its slow shading, and NaN where it is empty."""
    values = image.get_fdata()
    sigma = _BACKGROUND_MM / voxel_sizes(image.affine)
    filled = values != 0
    shading = ndimage.gaussian_filter(values, sigma)[filled] / ndimage.gaussian_filter(filled * 1.0, sigma)[filled]
    detail = np.full(values.shape, np.nan)
    detail[filled] = values[filled] - shading
    return detail


def _binned(values: np.ndarray) -> np.ndarray:
    return np.digitize(values, np.nanquantile(values, np.arange(1, _BINS) / _BINS))


def _coarse_brain(t1: nib.Nifti1Image, segmentation: nib.Nifti1Image) -> tuple[nib.Nifti1Image, np.ndarray]:
    """The T1 without its skull, on a 2 mm grid around the brain, and the brain's mask on that grid."""
    labelled = np.asarray(segmentation.dataobj) > 0
    if not labelled.any():
        raise RecordError("empty parcellation", "the participant's parcellation is empty. Run FreeSurfer again.")
    points = apply_affine(segmentation.affine, np.argwhere(labelled))
    low, high = points.min(axis=0) - 3 * _MARGIN_MM, points.max(axis=0) + 3 * _MARGIN_MM
    grid = from_matvec(np.eye(3) * _WORKING_MM, low)
    shape = tuple(np.ceil((high - low) / _WORKING_MM).astype(int))

    def resampled(values: np.ndarray, affine: np.ndarray, order: int) -> np.ndarray:
        return ndimage.affine_transform(values, np.linalg.inv(affine) @ grid, output_shape=shape, order=order)

    # The segmentation leaves out the fluid in the sulci.
    brain = ndimage.binary_closing(resampled(labelled, segmentation.affine, 0), iterations=2)
    brain = ndimage.binary_fill_holes(brain)
    return nib.Nifti1Image(resampled(t1.get_fdata(dtype=np.float32), t1.affine, 1) * brain, grid), brain


def _to_itk(image: nib.Nifti1Image) -> sitk.Image:
    """It keeps nibabel's axes. ITK's own convention matters only in files."""
    spacing = voxel_sizes(image.affine)
    converted = sitk.GetImageFromArray(np.asarray(image.dataobj).T)
    converted.SetSpacing(spacing.tolist())
    converted.SetOrigin(image.affine[:3, 3].tolist())
    converted.SetDirection((image.affine[:3, :3] / spacing).ravel().tolist())
    return converted


def _starts(fixed: sitk.Image, moving: sitk.Image) -> list[sitk.Euler3DTransform]:
    """Headers are not trusted, since the scans may be from different visits: the centres of mass are matched."""
    moments = sitk.CenteredTransformInitializerFilter.MOMENTS
    centred = sitk.Euler3DTransform(sitk.CenteredTransformInitializer(fixed, moving, sitk.Euler3DTransform(), moments))
    centre, shift = centred.GetCenter(), centred.GetTranslation()
    return [sitk.Euler3DTransform(centre, np.radians(pitch), 0, 0, shift) for pitch in _PITCHES]


def _optimise(
    fixed: sitk.Image, moving: sitk.Image, mask: sitk.Image, move: sitk.Euler3DTransform, blurs_mm: list[int]
) -> tuple[sitk.Euler3DTransform, float]:
    """Improve `move` in place, from the widest blur to the narrowest. A lower cost is a better fit."""
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricFixedMask(mask)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentagePerLevel([0.02 if blur else 0.06 for blur in blurs_mm], seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(
        learningRate=max(blurs_mm) / 2, minStep=0.02, numberOfIterations=100, gradientMagnitudeTolerance=0
    )
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([1] * len(blurs_mm))
    method.SetSmoothingSigmasPerLevel(blurs_mm)
    method.SetInitialTransform(move, inPlace=True)
    method.Execute(fixed, moving)
    return move, method.GetMetricValue()
