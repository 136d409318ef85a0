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
_PITCHES = (0, -20, 20)  # degrees. Slices are often tilted so far, and a header may have lost the tilt.
_NEIGHBOUR_MM = 8
_SHADING_MM = 10
_BINS = 16


def register(t1: nib.Nifti1Image, segmentation: nib.Nifti1Image, bold: nib.Nifti1Image) -> tuple[np.ndarray, float]:
    """The 4 x 4 move from the anatomy's millimetres to the BOLD's, and its alignment score.

    The brain's outline leads a rough search. The detail within it then decides, since skull stripping, coil
    shading and signal loss all bend the outline.
    """
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)  # threads would change the order of sums
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    grid, tissue, outer, inner = _coarse_brain(t1, segmentation)
    signal = np.nan_to_num(bold.get_fdata())
    details = _detail(tissue, grid), _detail(signal, bold.affine)
    try:
        whole = _to_itk(tissue, grid), _to_itk(signal, bold.affine), _to_itk(outer, grid)
        fine = _to_itk(details[0], grid), _to_itk(details[1], bold.affine), _to_itk(inner, grid)
        best = min(_starts(*whole[:2]), key=lambda start: _improve(start, *whole, blur_mm=4, share=0.02))
        _improve(best, *fine, blur_mm=2, share=0.04)
        _improve(best, *fine, blur_mm=0, share=0.08)
    except RuntimeError as error:  # ITK's only kind of error
        raise RecordError(
            "failed registration", "the anatomy and the BOLD never overlap. Check that both images show a brain."
        ) from error
    move = from_matvec(np.reshape(best.GetMatrix(), (3, 3)), best.TransformPoint((0, 0, 0)))
    points = apply_affine(move @ grid, np.argwhere(inner))
    return move, _alignment(details[0][inner], points, details[1], bold.affine)


def _alignment(tissue: np.ndarray, points: np.ndarray, detail: np.ndarray, affine: np.ndarray) -> float:
    """How many times more information the two images share at `points` than at the best of six shifts of them.

    The optimiser always ends somewhere, but only the right pose matches the folds, which a shift destroys.
    """
    shifts = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]) * _NEIGHBOUR_MM
    voxels = (apply_affine(np.linalg.inv(affine), points + shift).T for shift in shifts)
    samples = np.array([ndimage.map_coordinates(detail, where, order=1, cval=np.nan) for where in voxels])
    seen = np.isfinite(samples + tissue).all(axis=0)
    if seen.sum() < _BINS**2:
        return 0.0
    here, *nearby = (mutual_info_score(_binned(tissue[seen]), _binned(sample[seen])) for sample in samples)
    return here / max(nearby) if here else 0.0


def _detail(values: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """The image without its slow shading, and NaN where it is empty."""
    sigma = _SHADING_MM / voxel_sizes(affine)
    filled = values != 0
    shading = ndimage.gaussian_filter(values, sigma)[filled] / ndimage.gaussian_filter(filled * 1.0, sigma)[filled]
    detail = np.full(values.shape, np.nan)
    detail[filled] = values[filled] - shading
    return detail


def _binned(values: np.ndarray) -> np.ndarray:
    return np.digitize(values, np.quantile(values, np.arange(1, _BINS) / _BINS))


def _coarse_brain(t1: nib.Nifti1Image, segmentation: nib.Nifti1Image) -> tuple[np.ndarray, ...]:
    """The affine of a 2 mm grid, and on it the T1 without its scalp, the brain with a margin, and its core."""
    labelled = np.asarray(segmentation.dataobj) > 0
    if not labelled.any():
        raise RecordError("empty parcellation", "the participant's parcellation is empty. Run FreeSurfer again.")
    points = apply_affine(segmentation.affine, np.argwhere(labelled))
    low, high = points.min(axis=0) - 3 * _MARGIN_MM, points.max(axis=0) + 3 * _MARGIN_MM
    grid = from_matvec(np.eye(3) * _WORKING_MM, low)
    shape = tuple(np.ceil((high - low) / _WORKING_MM).astype(int))

    def resampled(values: np.ndarray, affine: np.ndarray, order: int) -> np.ndarray:
        return ndimage.affine_transform(values, np.linalg.inv(affine) @ grid, output_shape=shape, order=order)

    distance = ndimage.distance_transform_edt(~resampled(labelled, segmentation.affine, 0), _WORKING_MM)
    outer = ndimage.binary_fill_holes(distance <= _MARGIN_MM)
    inner = ndimage.distance_transform_edt(outer, _WORKING_MM) > 2 * _MARGIN_MM
    return grid, resampled(t1.get_fdata(dtype=np.float32), t1.affine, 1) * outer, outer, inner


def _to_itk(values: np.ndarray, affine: np.ndarray) -> sitk.Image:
    """It keeps nibabel's axes. ITK's own convention matters only in files."""
    spacing = voxel_sizes(affine)
    image = sitk.GetImageFromArray(np.nan_to_num(values.T.astype(np.float32)))
    image.SetSpacing(spacing.tolist())
    image.SetOrigin(affine[:3, 3].tolist())
    image.SetDirection((affine[:3, :3] / spacing).ravel().tolist())
    return image


def _starts(fixed: sitk.Image, moving: sitk.Image) -> list[sitk.Euler3DTransform]:
    """The scans may be from different visits, so their centres of mass are matched instead of their headers."""
    moments = sitk.CenteredTransformInitializerFilter.MOMENTS
    centred = sitk.Euler3DTransform(sitk.CenteredTransformInitializer(fixed, moving, sitk.Euler3DTransform(), moments))
    centre, shift = centred.GetCenter(), centred.GetTranslation()
    return [sitk.Euler3DTransform(centre, np.radians(pitch), 0, 0, shift) for pitch in _PITCHES]


def _improve(
    move: sitk.Euler3DTransform, fixed: sitk.Image, moving: sitk.Image, mask: sitk.Image, blur_mm: int, share: float
) -> float:
    """Change `move` in place, judged on a `share` of the voxels, and return its cost."""
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricFixedMask(mask)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(share, seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(
        learningRate=max(blur_mm / 2, 0.5), minStep=0.01, numberOfIterations=100, gradientMagnitudeTolerance=0
    )
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetSmoothingSigmasPerLevel([blur_mm])
    method.SetInitialTransform(move, inPlace=True)
    method.Execute(fixed, moving)
    return method.GetMetricValue()
